#include "storage/gathered_writes.h"

#include <arrow/io/interfaces.h>

#include "base/byte_size.h"
#include "base/errors.h"
#include "memory/byte_buffer.h"

namespace weir {
namespace {

class GatheredWrites : public arrow::io::OutputStream {
 public:
  GatheredWrites(FileMaker make, arrow::MemoryPool* pool)
      : make_(std::move(make)), pending_(pool) {}

  Status Write(const void* data, int64_t size) override {
    constexpr int64_t kSmallBytes = 32 * kKiB;
    position_ += size;
    if (size >= kSmallBytes || pending_.size() >= kSmallBytes) ARROW_RETURN_NOT_OK(PassPending());
    if (size >= kSmallBytes) return file_->Write(data, size);
    return Guarded([&] {
      pending_.Append({static_cast<const char*>(data), static_cast<size_t>(size)});
      return Status::OK();
    });
  }

  Status Flush() override { return PassPending(); }

  Status Close() override {
    ARROW_RETURN_NOT_OK(PassPending());
    return file_->Close();
  }

  Result<int64_t> Tell() const override { return position_; }
  bool closed() const override { return file_ != nullptr && file_->closed(); }

 private:
  Status PassPending() {
    if (file_ == nullptr) ARROW_RETURN_NOT_OK(make_().Value(&file_));
    if (pending_.size() > 0) ARROW_RETURN_NOT_OK(file_->Write(pending_.view()));
    pending_.Clear();
    return Status::OK();
  }

  FileMaker make_;
  std::shared_ptr<arrow::io::OutputStream> file_;
  ByteBuffer pending_;
  int64_t position_ = 0;
};

}  // namespace

std::shared_ptr<arrow::io::OutputStream> GatherSmallWrites(FileMaker make,
                                                           arrow::MemoryPool* pool) {
  return std::make_shared<GatheredWrites>(std::move(make), pool);
}

}  // namespace weir
