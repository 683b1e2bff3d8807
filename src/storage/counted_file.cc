#include "storage/counted_file.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include "base/profile.h"

namespace weir::inline storage {
namespace {

class CountedFile : public arrow::io::RandomAccessFile {
 public:
  using BufferPtr = std::shared_ptr<arrow::Buffer>;

  explicit CountedFile(std::shared_ptr<RandomAccessFile> file) : file_(std::move(file)) {}

  Result<int64_t> ReadAt(int64_t at, int64_t size, void* out) override {
    return Note(file_->ReadAt(at, size, out));
  }
  Result<BufferPtr> ReadAt(int64_t at, int64_t size) override {
    return Note(file_->ReadAt(at, size));
  }
  Result<int64_t> Read(int64_t size, void* out) override { return Note(file_->Read(size, out)); }
  Result<BufferPtr> Read(int64_t size) override { return Note(file_->Read(size)); }

  Status WillNeed(const std::vector<arrow::io::ReadRange>& ranges) override {
    return file_->WillNeed(ranges);
  }
  Status Seek(int64_t at) override { return file_->Seek(at); }
  Result<int64_t> GetSize() override { return file_->GetSize(); }
  Result<int64_t> Tell() const override { return file_->Tell(); }
  Status Close() override { return file_->Close(); }
  bool closed() const override { return file_->closed(); }

 private:
  static Result<int64_t> Note(Result<int64_t> bytes) {
    if (bytes.ok()) CountTraffic({.bytes_read = *bytes});
    return bytes;
  }
  static Result<BufferPtr> Note(Result<BufferPtr> bytes) {
    if (bytes.ok()) CountTraffic({.bytes_read = (*bytes)->size()});
    return bytes;
  }

  std::shared_ptr<RandomAccessFile> file_;
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> WithReadsCounted(
    std::shared_ptr<arrow::io::RandomAccessFile> file) {
  CountTraffic({.requests = 1});
  return std::make_shared<CountedFile>(std::move(file));
}

}  // namespace weir::inline storage
