#pragma once

#include <functional>
#include <memory>

#include "base/executor.h"
#include "memory/pool_vector.h"
#include "spine/chunk.h"

namespace weir {

// Immutable rows, sorted by shard and then by the key in their first column.
struct Run {
  Chunk rows;
  PoolVector<int64_t> row_bytes;
  int64_t arrival;
};

// The rows of one shard in a run. Never empty.
struct Segment {
  std::shared_ptr<const Run> run;
  int64_t begin;
  int64_t end;
};

// Given two rows with one key, whether the one that arrived later takes the place of the earlier.
using Supersedes = std::function<bool(const Chunk& later, int64_t later_row, const Chunk& earlier,
                                      int64_t earlier_row)>;

// Merges segments into chunks of about `chunk_bytes`, sorted by key. The rows of one key are folded
// in arrival order into one; if `supersedes` is empty they are all kept, in that order.
std::unique_ptr<ChunkStream> MergeSegments(std::vector<Segment> segments, Supersedes supersedes,
                                           int64_t chunk_bytes, Executor& executor,
                                           arrow::MemoryPool* pool);

}  // namespace weir
