#pragma once

#include <arrow/stl_allocator.h>

#include <vector>

namespace weir {

// A vector that is charged to the budget. Construct it from a PoolAllocator of the budget's pool.
template <typename T>
using PoolAllocator = arrow::stl::allocator<T>;

template <typename T>
using PoolVector = std::vector<T, PoolAllocator<T>>;

template <typename T>
PoolVector<T> MakePoolVector(arrow::MemoryPool* pool, size_t size = 0, const T& value = T()) {
  return PoolVector<T>(size, value, PoolAllocator<T>(pool));
}

}  // namespace weir
