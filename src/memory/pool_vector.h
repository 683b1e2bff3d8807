#pragma once

#include <arrow/memory_pool.h>

#include <vector>

#include "base/errors.h"

namespace weir::inline memory {

// Unlike Arrow's allocator, it keeps the reason of a failure, which it throws with OrThrow.
template <typename T>
struct PoolAllocator {
  using value_type = T;

  explicit PoolAllocator(arrow::MemoryPool* from) : pool(from) {}
  template <typename Other>
  explicit PoolAllocator(const PoolAllocator<Other>& other) : pool(other.pool) {}

  T* allocate(size_t count) {
    uint8_t* block = nullptr;
    OrThrow(pool->Allocate(static_cast<int64_t>(count * sizeof(T)), &block));
    return reinterpret_cast<T*>(block);
  }
  void deallocate(T* block, size_t count) {
    pool->Free(reinterpret_cast<uint8_t*>(block), static_cast<int64_t>(count * sizeof(T)));
  }
  bool operator==(const PoolAllocator&) const = default;

  arrow::MemoryPool* pool;
};

// A vector that is charged to the budget. Construct it from a PoolAllocator of the budget's pool.
template <typename T>
using PoolVector = std::vector<T, PoolAllocator<T>>;

template <typename T>
PoolVector<T> MakePoolVector(arrow::MemoryPool* pool, size_t size = 0, const T& value = T()) {
  return PoolVector<T>(size, value, PoolAllocator<T>(pool));
}

}  // namespace weir::inline memory
