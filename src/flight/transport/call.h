#pragma once

#include <arrow/buffer.h>
#include <arrow/flight/types.h>

#include <stop_token>

#include "flight/limits.h"

namespace weir::flight {

namespace wire = arrow::flight;
using BufferPtr = std::shared_ptr<arrow::Buffer>;

// Bytes in the pieces that they arrived in.
using Pieces = std::vector<std::string_view>;

struct Received {
  Pieces pieces;
  std::shared_ptr<const void> owner;
};

// What the log says about a call.
struct CallRecord {
  std::string action;
  std::string table;
  std::string instant;
  int64_t rows = 0;
  int64_t bytes = 0;
  SteadyClock::duration waited{};  // For the client.
  bool has_timed_out = false;
};

// Is called now and then during a wait for the client, with the time so far and whether anything
// has come over the connection since the last time. A failure ends the wait.
using Meanwhile = std::function<Status(SteadyClock::duration waited, bool is_silent)>;

// One gRPC call, as the thread that serves it sees it. No wait for the client takes longer than the
// ready time-out; after any failure, the call is of no more use.
class Call {
 public:
  virtual ~Call() = default;

  virtual std::string method() const = 0;  // Such as DoGet. Empty for another service's.
  virtual std::string peer() const = 0;
  virtual std::multimap<std::string, std::string> headers() const = 0;
  // Call it before the first Write.
  virtual void AddHeader(const std::string& name, const std::string& value) = 0;

  // Empty once the client has ended its side, and has not cancelled or gone.
  virtual Result<std::optional<Received>> Read(const Meanwhile& meanwhile) = 0;
  // Returns when the connection has taken the message, which it may hold for longer.
  virtual Status Write(BufferPtr message, const Meanwhile& meanwhile) = 0;
  Status Write(BufferPtr message) { return Write(std::move(message), nullptr); }

  // It is set by a cancel, a lost client, a time-out and the end of a drain.
  std::stop_source stop;
  bool may_write = false;
  CallRecord record;
};

inline Status CallCancelled() { return Status::Cancelled("the call has been cancelled"); }

// The client may try again later.
template <typename... Parts>
Status Unavailable(const Parts&... parts) {
  return wire::MakeFlightError(wire::FlightStatusCode::Unavailable,
                               Concat(parts..., "; try again later"));
}

inline Status CheckMayWrite(const Call& call) {
  if (call.may_write) return Status::OK();
  return wire::MakeFlightError(wire::FlightStatusCode::Unauthorized,
                               "this needs a read-write token, and a server without --read-only");
}

}  // namespace weir::flight
