#include "storage/file_range.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>

#include "base/errors.h"

namespace weir {
namespace {

using BufferPtr = std::shared_ptr<arrow::Buffer>;

class Range : public arrow::io::RandomAccessFile {
 public:
  Range(std::shared_ptr<RandomAccessFile> file, int64_t offset, int64_t size)
      : file_(std::move(file)), offset_(offset), size_(size) {}

  Result<int64_t> ReadAt(int64_t at, int64_t size, void* out) override {
    ARROW_RETURN_NOT_OK(Check(at));
    return file_->ReadAt(offset_ + at, std::min(size, size_ - at), out);
  }

  Result<BufferPtr> ReadAt(int64_t at, int64_t size) override {
    ARROW_RETURN_NOT_OK(Check(at));
    return file_->ReadAt(offset_ + at, std::min(size, size_ - at));
  }

  Result<int64_t> Read(int64_t size, void* out) override {
    ARROW_ASSIGN_OR_RAISE(const int64_t read, ReadAt(position_, size, out));
    position_ += read;
    return read;
  }

  Result<BufferPtr> Read(int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(BufferPtr read, ReadAt(position_, size));
    position_ += read->size();
    return read;
  }

  Status Seek(int64_t at) override {
    position_ = at;
    return Check(at);
  }

  Result<int64_t> GetSize() override { return size_; }
  Result<int64_t> Tell() const override { return position_; }
  Status Close() override { return Status::OK(); }
  bool closed() const override { return file_->closed(); }

 private:
  Status Check(int64_t at) const {
    return at >= 0 && at <= size_ ? Status::OK() : Status::IOError("byte ", at, " is out of range");
  }

  std::shared_ptr<RandomAccessFile> file_;
  int64_t offset_;
  int64_t size_;
  int64_t position_ = 0;
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> FileRange(
    std::shared_ptr<arrow::io::RandomAccessFile> file, int64_t offset, int64_t size) {
  return std::make_shared<Range>(std::move(file), offset, size);
}

}  // namespace weir
