#pragma once

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/io/type_fwd.h>

#include <algorithm>
#include <cstdint>
#include <memory>

#include "base/errors.h"

namespace weir::inline storage {

// Makes a RandomAccessFile out of a way to read at an offset. ReadAt is as thread-safe as that is.
class PositionalFile : public arrow::io::RandomAccessFile {
 public:
  using BufferPtr = std::shared_ptr<arrow::Buffer>;

  explicit PositionalFile(int64_t size) : size_(size) {}

  Result<int64_t> ReadAt(int64_t at, int64_t size, void* out) final {
    ARROW_ASSIGN_OR_RAISE(size, Clamp(at, size));
    return size == 0 ? 0 : CopyRange(at, size, out);
  }

  Result<BufferPtr> ReadAt(int64_t at, int64_t size) final {
    ARROW_ASSIGN_OR_RAISE(size, Clamp(at, size));
    return size == 0 ? std::make_shared<arrow::Buffer>("") : ReadRange(at, size);
  }

  Result<int64_t> Read(int64_t size, void* out) final {
    ARROW_ASSIGN_OR_RAISE(const int64_t read, ReadAt(position_, size, out));
    position_ += read;
    return read;
  }

  Result<BufferPtr> Read(int64_t size) final {
    ARROW_ASSIGN_OR_RAISE(BufferPtr read, ReadAt(position_, size));
    position_ += read->size();
    return read;
  }

  Status Seek(int64_t at) final {
    position_ = at;
    return Clamp(at, 0).status();
  }

  Result<int64_t> GetSize() final { return size_; }
  Result<int64_t> Tell() const final { return position_; }
  Status Close() final { return Status::OK(); }
  bool closed() const final { return false; }

 protected:
  int64_t file_size() const { return size_; }

  // The range is within the file, and not empty.
  virtual Result<BufferPtr> ReadRange(int64_t at, int64_t size) = 0;
  virtual Result<int64_t> CopyRange(int64_t at, int64_t size, void* out) {
    ARROW_ASSIGN_OR_RAISE(const BufferPtr bytes, ReadRange(at, size));
    std::copy_n(bytes->data(), bytes->size(), static_cast<uint8_t*>(out));
    return bytes->size();
  }

 private:
  Result<int64_t> Clamp(int64_t at, int64_t size) const {
    if (at < 0 || at > size_ || size < 0) return Status::IOError("byte ", at, " is out of range");
    return std::min(size, size_ - at);
  }

  int64_t size_;
  int64_t position_ = 0;
};

// A part of `file` as a file of its own. Nothing is read until it is asked for.
std::shared_ptr<arrow::io::RandomAccessFile> FileRange(
    std::shared_ptr<arrow::io::RandomAccessFile> file, int64_t offset, int64_t size);

}  // namespace weir::inline storage
