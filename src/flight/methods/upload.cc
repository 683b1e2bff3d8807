#include "flight/methods/upload.h"

#include <arrow/io/interfaces.h>
#include <arrow/ipc/message.h>
#include <arrow/util/bit_util.h>

#include "input/binary_readers.h"

namespace weir::flight {
namespace {

constexpr std::string_view kEndMarker = "commit";

// What comes before a message's header in an IPC stream. With 0, it ends the stream.
std::string IpcPrefix(int32_t header_bytes) {
  const std::array<int32_t, 2> words = {-1, header_bytes};
  return {reinterpret_cast<const char*>(words.data()), sizeof words};
}

class SpoolInput : public arrow::io::InputStream {
 public:
  explicit SpoolInput(std::shared_ptr<Spool> spool) : spool_(std::move(spool)) {}

  Result<int64_t> Read(int64_t size, void* out) override {
    int64_t done = 0;
    while (done < size && (!rest_.empty() || spool_->bytes() > 0)) {
      if (rest_.empty()) {
        ARROW_ASSIGN_OR_RAISE(page_, spool_->Pop());
        rest_ = std::string_view(*page_);
      }
      const size_t copied = rest_.copy(static_cast<char*>(out) + done, size - done);
      rest_.remove_prefix(copied);
      done += static_cast<int64_t>(copied);
    }
    position_ += done;
    return done;
  }

  Result<BufferPtr> Read(int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(const BufferPtr buffer,
                          arrow::AllocateBuffer(size, MemoryBudget::OfProcess().pool()));
    ARROW_ASSIGN_OR_RAISE(const int64_t read, Read(size, buffer->mutable_data()));
    return arrow::SliceBuffer(buffer, 0, read);
  }

  Status Close() override { return Status::OK(); }
  bool closed() const override { return false; }
  Result<int64_t> Tell() const override { return position_; }

 private:
  std::shared_ptr<Spool> spool_;
  BufferPtr page_;
  std::string_view rest_;
  int64_t position_ = 0;
};

}  // namespace

Result<std::unique_ptr<Upload>> Upload::Begin(ServerState& server, Call& call) {
  std::unique_ptr<Upload> upload(new Upload(server, call));
  ARROW_ASSIGN_OR_RAISE(const bool has_message, upload->ReceiveMessage());
  if (!has_message)
    return InvalidInput(
        "the upload is empty; ADBC sends nothing of a table without rows, so leave that out");
  if (upload->descriptor_.type == wire::FlightDescriptor::UNKNOWN)
    return InvalidInput("the first message of an upload must have a descriptor");
  return upload;
}

// A message's size is not known before it has come. So it is taken to be like those before it, and
// the first batch to be as large as any may be.
Result<bool> Upload::ReceiveMessage() {
  const bool is_first = descriptor_.type == wire::FlightDescriptor::UNKNOWN;
  const int64_t expected = is_first            ? 0
                           : largest_body_ > 0 ? largest_body_
                                               : server_.limits.receiving_bytes();
  Semaphore::Pass room;
  if (expected > 0 && !is_small_)
    room = server_.receiving.Enter(call_.stop.get_token(), std::nullopt, expected);
  const auto make_way = [&](SteadyClock::duration waited, bool is_silent) {
    if (is_silent || waited >= kStallTime) room.reset();
    return waited >= kMostTimeInTheWay ? spool_->Spill() : Status::OK();
  };
  ARROW_ASSIGN_OR_RAISE(const std::optional<Received> message, call_.Read(make_way));
  if (!message) return false;
  if (has_end_marker_)
    return InvalidInput("the upload goes on after its end marker; nothing is committed");
  ARROW_ASSIGN_OR_RAISE(const FlightData data, FlightData::Decode(message->pieces));
  if (is_first)
    ARROW_RETURN_NOT_OK(
        InInputFile("the descriptor", wire::FlightDescriptor::Deserialize(data.descriptor))
            .Value(&descriptor_));
  has_end_marker_ = data.app_metadata == kEndMarker;
  if (!data.header.empty()) ARROW_RETURN_NOT_OK(Append(data));
  return true;
}

Status Upload::Append(const FlightData& data) {
  const auto header = arrow::ipc::Message::Open(arrow::Buffer::FromString(data.header), nullptr);
  const int64_t body_bytes = SizeOf(data.body);
  const int64_t padding = header.ok() ? (*header)->body_length() - body_bytes : -1;
  if (padding < 0 || padding >= 8)
    return InvalidInput("message ", messages_ + 1, " of the upload is not Arrow IPC");
  ++messages_;
  largest_body_ = std::max(largest_body_, body_bytes);
  std::string padded = data.header;
  padded.resize(arrow::bit_util::RoundUpToMultipleOf8(std::ssize(padded)));
  ARROW_RETURN_NOT_OK(Append(IpcPrefix(static_cast<int32_t>(padded.size())) + padded));
  for (const std::string_view piece : data.body) ARROW_RETURN_NOT_OK(Append(piece));
  return Append(std::string(padding, '\0'));
}

Status Upload::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    if (page_ == nullptr) {
      ARROW_ASSIGN_OR_RAISE(page_, arrow::AllocateBuffer(server_.limits.message_bytes(),
                                                         MemoryBudget::OfProcess().pool()));
      counted_page_ = server_.pool.Count(page_);
    }
    const size_t copied =
        bytes.copy(page_->mutable_data_as<char>() + filled_, page_->size() - filled_);
    bytes.remove_prefix(copied);
    filled_ += static_cast<int64_t>(copied);
    if (filled_ == page_->size()) ARROW_RETURN_NOT_OK(EndPage());
  }
  return Status::OK();
}

Status Upload::EndPage() {
  if (page_ == nullptr) return Status::OK();
  counted_page_.reset();
  return spool_->Push(
      arrow::SliceBuffer(std::exchange(page_, nullptr), 0, std::exchange(filled_, 0)));
}

Result<std::shared_ptr<arrow::RecordBatchReader>> Upload::Receive(bool needs_end_marker,
                                                                  int64_t most_bytes) {
  is_small_ = most_bytes <= kMostRequestBytes;
  for (bool has_more = true; has_more;) {
    ARROW_ASSIGN_OR_RAISE(has_more, ReceiveMessage());
    if (spool_->bytes() + filled_ > most_bytes)
      return InvalidInput("this upload may have ", ByteSize(most_bytes));
  }
  if (needs_end_marker && !has_end_marker_) {
    return InvalidInput(
        "the upload has ended without its end marker, so nothing is committed; after the last "
        "batch, send the app_metadata `",
        kEndMarker, "`, or do without it by the header `weir-end-marker: false`");
  }
  if (messages_ == 0) return nullptr;
  ARROW_RETURN_NOT_OK(Append(IpcPrefix(0)));
  ARROW_RETURN_NOT_OK(EndPage());
  return InInputFile("the upload", input::ReadArrowStream(std::make_shared<SpoolInput>(spool_),
                                                          MemoryBudget::OfProcess().pool()));
}

}  // namespace weir::flight
