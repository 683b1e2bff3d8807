#include "storage/gathered_writes.h"

#include <arrow/io/interfaces.h>

#include "base/byte_size.h"
#include "base/errors.h"
#include "memory/byte_buffer.h"

namespace weir {
namespace {

class GatheredWrites : public arrow::io::OutputStream {
 public:
  GatheredWrites(std::shared_ptr<arrow::io::OutputStream> sink, arrow::MemoryPool* pool)
      : sink_(std::move(sink)), pending_(pool) {}

  Status Write(const void* data, int64_t size) override {
    constexpr int64_t kSmallBytes = 32 * kKiB;
    position_ += size;
    if (size >= kSmallBytes || pending_.size() >= kSmallBytes) ARROW_RETURN_NOT_OK(Flush());
    if (size >= kSmallBytes) return sink_->Write(data, size);
    return Guarded([&] {
      pending_.Append({static_cast<const char*>(data), static_cast<size_t>(size)});
      return Status::OK();
    });
  }

  Status Flush() override {
    if (pending_.size() > 0) ARROW_RETURN_NOT_OK(sink_->Write(pending_.view()));
    pending_.Clear();
    return Status::OK();
  }

  Status Close() override {
    ARROW_RETURN_NOT_OK(Flush());
    return sink_->Close();
  }

  Result<int64_t> Tell() const override { return position_; }
  bool closed() const override { return sink_->closed(); }

 private:
  std::shared_ptr<arrow::io::OutputStream> sink_;
  ByteBuffer pending_;
  int64_t position_ = 0;
};

}  // namespace

std::shared_ptr<arrow::io::OutputStream> GatherSmallWrites(
    std::shared_ptr<arrow::io::OutputStream> sink, arrow::MemoryPool* pool) {
  return std::make_shared<GatheredWrites>(std::move(sink), pool);
}

}  // namespace weir
