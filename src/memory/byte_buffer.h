#pragma once

#include <arrow/type_fwd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

#include "base/errors.h"

namespace weir::inline memory {

// A growing run of bytes, charged to a pool, for loops that append a few bytes at a time. As with
// a standard container, failure to grow throws; Guarded turns that into a Status.
class ByteBuffer {
 public:
  explicit ByteBuffer(arrow::MemoryPool* pool) : pool_(pool) {}

  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  uint8_t* data() { return data_; }
  std::string_view view() const { return {reinterpret_cast<const char*>(data_), size_}; }

  // Returns the end of the content, with room for `bytes` more. Advance makes them content.
  uint8_t* Reserve(size_t bytes) {
    if (capacity_ - size_ <= bytes) Grow(bytes);
    return data_ + size_;
  }
  void Advance(size_t bytes) {
    WEIR_ASSERT(bytes <= capacity_ - size_);
    size_ += bytes;
  }

  void Append(std::string_view bytes) {
    if (!bytes.empty()) std::memcpy(Reserve(bytes.size()), bytes.data(), bytes.size());
    size_ += bytes.size();
  }

  template <typename T>
  void AppendValue(T value) {
    std::memcpy(Reserve(sizeof value), &value, sizeof value);
    size_ += sizeof value;
  }

  void AppendZeros(size_t count) {
    std::memset(Reserve(count), 0, count);
    size_ += count;
  }

  // Keeps the memory.
  void Clear() { size_ = 0; }
  void Truncate(size_t size) { size_ = std::min(size, size_); }

  // Hands the content over and starts afresh.
  std::shared_ptr<arrow::Buffer> Finish();

 private:
  void Grow(size_t bytes);

  arrow::MemoryPool* pool_;
  std::shared_ptr<arrow::ResizableBuffer> buffer_;
  uint8_t* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace weir::inline memory
