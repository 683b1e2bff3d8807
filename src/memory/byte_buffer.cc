#include "memory/byte_buffer.h"

#include <arrow/buffer.h>

#include <utility>

namespace weir::inline memory {

void ByteBuffer::Grow(size_t bytes) {
  const size_t capacity = std::max(size_ + bytes + 64, capacity_ * 2);
  auto larger = OrThrow(arrow::AllocateResizableBuffer(static_cast<int64_t>(capacity), pool_));
  if (size_ > 0) std::memcpy(larger->mutable_data(), data_, size_);
  buffer_ = std::move(larger);
  data_ = buffer_->mutable_data();
  capacity_ = capacity;
}

std::shared_ptr<arrow::Buffer> ByteBuffer::Finish() {
  Reserve(0);
  OrThrow(buffer_->Resize(static_cast<int64_t>(size_), /*shrink_to_fit=*/true));
  data_ = nullptr;
  size_ = capacity_ = 0;
  return std::exchange(buffer_, nullptr);
}

}  // namespace weir::inline memory
