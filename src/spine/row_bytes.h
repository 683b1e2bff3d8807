#pragma once

#include "memory/pool_vector.h"
#include "spine/chunk.h"

namespace weir {

// What each row takes in memory, counting each array once and leaving out bitmaps. The columns
// must have types that a table can have.
PoolVector<int64_t> RowBytes(const Chunk& chunk, arrow::MemoryPool* pool);

}  // namespace weir
