#pragma once

#include "columns/chunk.h"
#include "flight/transport/call.h"

// Flight's messages as bytes. Arrow does not give out its code for FlightData and PutResult.
namespace weir::flight {

// A FlightData message that is ready to be sent.
struct Message {
  BufferPtr bytes;
  int64_t rows = 0;
};

// A message is a copy, so that one which waits for its client holds nothing else in memory.
Result<BufferPtr> EncodePayload(const arrow::ipc::IpcPayload& payload);
Result<BufferPtr> EncodeSchema(const arrow::Schema& schema);
// The rows from `begin` up to `end`, in messages of about `most_bytes`, or of one row.
Status EncodeRows(const std::shared_ptr<arrow::Schema>& schema, const Chunk& chunk, int64_t begin,
                  int64_t end, int64_t most_bytes, const std::function<Status(Message)>& take);

// A protobuf message that has only `bytes`, as its field 1.
std::string WithOneField(std::string_view bytes);

// It points into what has been received.
struct FlightData {
  std::string descriptor;
  std::string header;
  std::string app_metadata;
  Pieces body;

  static Result<FlightData> Decode(const Pieces& message);
};

int64_t SizeOf(const Pieces& pieces);

// The one message of a call's request, which is still to be deserialized.
Result<std::string> ReadRequestBytes(Call& call);

template <typename Request>
Result<Request> ReadRequest(Call& call) {
  ARROW_ASSIGN_OR_RAISE(const std::string bytes, ReadRequestBytes(call));
  return InInputFile("the request", Request::Deserialize(bytes));
}

template <typename Response>
Status Respond(Call& call, const Response& response) {
  ARROW_ASSIGN_OR_RAISE(std::string bytes, response.SerializeToString());
  return call.Write(arrow::Buffer::FromString(std::move(bytes)));
}

}  // namespace weir::flight
