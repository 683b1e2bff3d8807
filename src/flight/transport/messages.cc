#include "flight/transport/messages.h"

#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/bit_util.h>

#include "base/varint.h"

namespace weir::flight {
namespace {

// Of FlightData, in Flight.proto.
constexpr uint64_t kDescriptorField = 1;
constexpr uint64_t kHeaderField = 2;
constexpr uint64_t kAppMetadataField = 3;
constexpr uint64_t kBodyField = 1000;
constexpr uint64_t kHasLength = 2;  // The wire type of all of FlightData's fields.

std::string FieldStart(uint64_t field, uint64_t length) {
  std::string start;
  AppendUnsignedVarint(field << 3 | kHasLength, start);
  AppendUnsignedVarint(length, start);
  return start;
}

arrow::ipc::IpcWriteOptions WriteOptionsForFlight() {
  auto options = arrow::ipc::IpcWriteOptions::Defaults();
  options.memory_pool = MemoryBudget::OfProcess().pool();
  options.use_threads = false;
  return options;
}

Status NotFlightData() { return InvalidInput("a message is not Flight's FlightData"); }

class PieceCursor {
 public:
  explicit PieceCursor(const Pieces& pieces) : rest_(pieces), left_(SizeOf(pieces)) {}

  bool empty() const { return left_ == 0; }

  Result<Pieces> Take(uint64_t bytes) {
    if (bytes > left_) return NotFlightData();
    left_ -= bytes;
    Pieces taken;
    while (bytes > 0) {
      for (; current_.empty(); rest_ = rest_.subspan(1)) current_ = rest_[0];
      taken.push_back(current_.substr(0, bytes));
      current_.remove_prefix(taken.back().size());
      bytes -= taken.back().size();
    }
    return taken;
  }

  Result<uint64_t> Number() {
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      ARROW_ASSIGN_OR_RAISE(const Pieces next, Take(1));
      const auto byte = static_cast<uint8_t>(next[0][0]);
      number |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return number;
    }
    return NotFlightData();
  }

 private:
  std::span<const std::string_view> rest_;
  std::string_view current_;
  uint64_t left_;
};

Result<std::string> JoinSmall(const Pieces& pieces, const char* what) {
  if (SizeOf(pieces) > kMostRequestBytes)
    return InvalidInput(what, " has ", ByteSize(SizeOf(pieces)), ", and may have ",
                        ByteSize(kMostRequestBytes));
  std::string joined;
  for (const std::string_view piece : pieces) joined += piece;
  return joined;
}

}  // namespace

int64_t SizeOf(const Pieces& pieces) {
  int64_t size = 0;
  for (const std::string_view piece : pieces) size += std::ssize(piece);
  return size;
}

std::string WithOneField(std::string_view bytes) {
  return FieldStart(1, bytes.size()).append(bytes);
}

Result<BufferPtr> EncodePayload(const arrow::ipc::IpcPayload& payload) {
  static constexpr std::array<char, 8> kPadding{};
  const std::string header_start = FieldStart(kHeaderField, payload.metadata->size());
  const std::string body_start =
      payload.body_length > 0 ? FieldStart(kBodyField, payload.body_length) : "";
  Pieces pieces = {header_start, std::string_view(*payload.metadata), body_start};
  for (const BufferPtr& buffer : payload.body_buffers) {
    if (buffer == nullptr) continue;
    pieces.emplace_back(*buffer);
    pieces.emplace_back(kPadding.data(),
                        arrow::bit_util::RoundUpToMultipleOf8(buffer->size()) - buffer->size());
  }
  ARROW_ASSIGN_OR_RAISE(BufferPtr message,
                        arrow::AllocateBuffer(SizeOf(pieces), MemoryBudget::OfProcess().pool()));
  char* out = message->mutable_data_as<char>();
  for (const std::string_view piece : pieces) out = std::ranges::copy(piece, out).out;
  return message;
}

Result<BufferPtr> EncodeSchema(const arrow::Schema& schema) {
  arrow::ipc::IpcPayload payload;
  ARROW_RETURN_NOT_OK(arrow::ipc::GetSchemaPayload(
      schema, WriteOptionsForFlight(), arrow::ipc::DictionaryFieldMapper(schema), &payload));
  return EncodePayload(payload);
}

Status EncodeRows(const std::shared_ptr<arrow::Schema>& schema, const Chunk& chunk, int64_t begin,
                  int64_t end, int64_t most_bytes, const std::function<Status(Message)>& take) {
  const int64_t rows = end - begin;
  if (rows <= 0) return Status::OK();
  int64_t bytes = 0;
  for (const ColumnPtr& column : chunk) bytes += RangeBytes(*column, begin, end) + (rows / 8);
  if (const int64_t parts = std::min(rows, 1 + (bytes / most_bytes)); parts > 1) {
    for (int64_t i = 0; i < parts; ++i) {
      ARROW_RETURN_NOT_OK(EncodeRows(schema, chunk, begin + (rows * i / parts),
                                     begin + (rows * (i + 1) / parts), most_bytes, take));
    }
    return Status::OK();
  }
  const auto batch = arrow::RecordBatch::Make(schema, RowCount(chunk), chunk)->Slice(begin, rows);
  arrow::ipc::IpcPayload payload;
  ARROW_RETURN_NOT_OK(arrow::ipc::GetRecordBatchPayload(*batch, WriteOptionsForFlight(), &payload));
  ARROW_ASSIGN_OR_RAISE(BufferPtr message, EncodePayload(payload));
  return take({std::move(message), rows});
}

Result<FlightData> FlightData::Decode(const Pieces& message) {
  FlightData data;
  for (PieceCursor cursor(message); !cursor.empty();) {
    ARROW_ASSIGN_OR_RAISE(const uint64_t tag, cursor.Number());
    if ((tag & 7) != kHasLength) return NotFlightData();
    ARROW_ASSIGN_OR_RAISE(const uint64_t length, cursor.Number());
    ARROW_ASSIGN_OR_RAISE(Pieces value, cursor.Take(length));
    const uint64_t field = tag >> 3;
    if (field == kDescriptorField) {
      ARROW_ASSIGN_OR_RAISE(data.descriptor, JoinSmall(value, "the descriptor"));
    } else if (field == kHeaderField) {
      ARROW_ASSIGN_OR_RAISE(data.header, JoinSmall(value, "a schema or a batch's header"));
    } else if (field == kAppMetadataField) {
      ARROW_ASSIGN_OR_RAISE(data.app_metadata, JoinSmall(value, "a message's metadata"));
    } else if (field == kBodyField) {
      data.body = std::move(value);
    }
  }
  return data;
}

Result<std::string> ReadRequestBytes(Call& call) {
  ARROW_ASSIGN_OR_RAISE(const std::optional<Received> request, call.Read(nullptr));
  if (!request) return InvalidInput("the call has no request");
  call.record = {};
  return JoinSmall(request->pieces, "the request");
}

}  // namespace weir::flight
