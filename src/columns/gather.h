#pragma once

#include <bit>
#include <span>

#include "base/executor.h"
#include "columns/chunk.h"
#include "memory/pool_vector.h"

namespace weir::inline columns {

// A merge reads from more places at once than the processor's own prefetcher can follow, but it
// reads forward in each. Asking for an address past a buffer's end is harmless.
inline void PrefetchAhead(const void* at) {
  __builtin_prefetch(std::bit_cast<const void*>(std::bit_cast<uintptr_t>(at) + 128));
}

// Consecutive rows of one source.
struct Pick {
  uint32_t source;
  uint32_t row;
  uint32_t count;
};

// The rows of a future chunk, in order.
class Picks {
 public:
  explicit Picks(arrow::MemoryPool* pool) : picks_(PoolAllocator<Pick>(pool)) {}

  void Add(size_t source, int64_t row, int64_t count = 1) {
    rows_ += count;
    if (!picks_.empty() && picks_.back().source == source &&
        picks_.back().row + picks_.back().count == row) {
      picks_.back().count += count;
    } else if (count > 0) {
      picks_.push_back({static_cast<uint32_t>(source), static_cast<uint32_t>(row),
                        static_cast<uint32_t>(count)});
    }
  }

  // Rows that are one range of one source are normally not copied: the result is a slice, which
  // keeps all of the source alive. What will be held for long should be a copy all the same.
  void RequireCopy() { must_copy_ = true; }
  bool must_copy() const { return must_copy_; }

  void Reserve(size_t picks) { picks_.reserve(picks); }
  int64_t rows() const { return rows_; }
  std::span<const Pick> ranges() const { return picks_; }

 private:
  PoolVector<Pick> picks_;
  int64_t rows_ = 0;
  bool must_copy_ = false;
};

// Copies the picked rows out of arrays of one type, which must be a type that a table can have.
Result<ColumnPtr> GatherColumn(std::span<const arrow::ArrayData* const> sources, const Picks& picks,
                               arrow::MemoryPool* pool);

// Copies the picked rows of every column, out of chunks that have one layout.
Result<Chunk> Gather(std::span<const Chunk* const> sources, const Picks& picks, Executor& executor,
                     arrow::MemoryPool* pool);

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
