#include "storage/positional_file.h"

namespace weir::inline storage {
namespace {

class Range : public PositionalFile {
 public:
  Range(std::shared_ptr<RandomAccessFile> file, int64_t offset, int64_t size)
      : PositionalFile(size), file_(std::move(file)), offset_(offset) {}

  Status WillNeed(const std::vector<arrow::io::ReadRange>& ranges) override {
    std::vector<arrow::io::ReadRange> moved = ranges;
    for (arrow::io::ReadRange& range : moved) range.offset += offset_;
    return file_->WillNeed(moved);
  }

 private:
  Result<BufferPtr> ReadRange(int64_t at, int64_t size) override {
    return file_->ReadAt(offset_ + at, size);
  }

  Result<int64_t> CopyRange(int64_t at, int64_t size, void* out) override {
    return file_->ReadAt(offset_ + at, size, out);
  }

  std::shared_ptr<RandomAccessFile> file_;
  int64_t offset_;
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> FileRange(
    std::shared_ptr<arrow::io::RandomAccessFile> file, int64_t offset, int64_t size) {
  return std::make_shared<Range>(std::move(file), offset, size);
}

}  // namespace weir::inline storage
