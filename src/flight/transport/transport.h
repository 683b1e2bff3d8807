#pragma once

#include "flight/transport/call.h"

namespace weir::flight {

struct Listener {
  std::string host;
  int port = 0;  // 0 is any that is free.
  // In PEM. Without them there is no TLS.
  std::string certificates;
  std::string private_key;
};

struct CallHandler {
  // On one of gRPC's threads, before any of the request is read. It must not wait.
  std::function<Status(Call&)> admit;
  // On a thread of its own, if the call has been admitted.
  std::function<Status(Call&)> serve;
  // For every call, with gRPC's name for its outcome, in lower case.
  std::function<void(Call&, const Status&, std::string_view outcome, double seconds)> record;
  // What the client is told of a failure.
  std::function<std::string(const Status&)> explain;
};

// The gRPC server. It also answers gRPC's standard health check.
class Transport {
 public:
  static Result<std::unique_ptr<Transport>> Start(const Listener& listener, const Limits& limits,
                                                  CallHandler handler);
  virtual ~Transport() = default;

  virtual int port() const = 0;
  virtual int running_calls() const = 0;
  // Refuses new calls, cancels those that still run after `time`, and returns when all have ended.
  virtual void Drain(Milliseconds time) = 0;
};

}  // namespace weir::flight
