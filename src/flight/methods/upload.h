#pragma once

#include "flight/server_state.h"
#include "memory/spool.h"

namespace weir::flight {

// The rows of a DoPut. All are received before any is used, into memory that can be spilled, so a
// client that stalls holds no lock, thread or working memory of a write.
class Upload {
 public:
  // Reads the first message.
  static Result<std::unique_ptr<Upload>> Begin(ServerState& server, Call& call);

  const wire::FlightDescriptor& descriptor() const { return descriptor_; }

  // Reads the rest. It fails unless the client ends the stream in order and, if that is needed,
  // with the end marker. Null if there was not even a schema.
  Result<std::shared_ptr<arrow::RecordBatchReader>> Receive(bool needs_end_marker,
                                                            int64_t most_bytes = INT64_MAX);

  int64_t spilled_bytes() const { return spool_->spilled_bytes(); }

 private:
  Upload(ServerState& server, Call& call) : server_(server), call_(call) {}

  // Returns false at the end of the stream.
  Result<bool> ReceiveMessage();
  Status Append(const FlightData& data);
  Status Append(std::string_view bytes);
  Status EndPage();

  ServerState& server_;
  Call& call_;
  wire::FlightDescriptor descriptor_;
  bool has_end_marker_ = false;
  bool is_small_ = false;  // It then waits for no room.
  int64_t messages_ = 0;
  int64_t largest_body_ = 0;

  // An Arrow IPC stream.
  std::shared_ptr<Spool> spool_ = std::make_shared<Spool>(MemoryBudget::OfProcess());
  BufferPtr page_;
  BufferPtr counted_page_;
  int64_t filled_ = 0;
};

}  // namespace weir::flight
