#pragma once

#include "base/executor.h"
#include "columns/chunk.h"

namespace weir::inline columns {

// Cuts `rows`, which are sorted by the key in their first column, anew so that all rows of a key
// are in one chunk. It holds two chunks.
std::unique_ptr<ChunkStream> KeepKeysWhole(std::unique_ptr<ChunkStream> rows, Executor& executor,
                                           arrow::MemoryPool* pool);

// The first row after `row` that has another key, or `end`.
inline int64_t EndOfKey(Strings keys, int64_t row, int64_t end) {
  const std::string_view key = keys[row];
  while (row < end && keys[row] == key) ++row;
  return row;
}

}  // namespace weir::inline columns
