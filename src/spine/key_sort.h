#pragma once

#include <span>

#include "columns/arrays.h"

namespace weir::spine {

// Sends one row of a chunk to one shard.
struct Placement {
  uint32_t shard;
  uint32_t row;
};

// Sorts by shard, then by the bytes of the row's key, then by row.
void SortByKey(Strings keys, std::span<Placement> placements, arrow::MemoryPool* pool);

}  // namespace weir::spine
