#pragma once

#include <functional>
#include <memory>

#include "spine/run.h"

namespace weir::spine {

using Runs = std::vector<std::shared_ptr<const Run>>;

inline int64_t SumOfBytes(const Runs& runs) {
  int64_t bytes = 0;
  for (const auto& run : runs) bytes += run->bytes();
  return bytes;
}

// Given two rows with one key, whether the one that arrived later takes the place of the earlier.
using Supersedes = std::function<bool(const Chunk& later, int64_t later_row, const Chunk& earlier,
                                      int64_t earlier_row)>;

// Merges one shard of the runs into chunks of about `chunk_bytes`, sorted by key. The rows of one
// key are folded in arrival order into one; if `supersedes` is empty they are all kept, in that
// order. It holds a page of each spilled run, and between calls nothing of the resident ones.
std::unique_ptr<ChunkStream> MergeShard(std::shared_ptr<Workspace> work, const Runs& runs,
                                        uint32_t shard, Supersedes supersedes, int64_t chunk_bytes);

// Merges whole runs into one on disk. It folds nothing and keeps each row's arrival: the fold is
// not associative, and rows of other runs may have arrived in between.
Result<std::shared_ptr<Run>> MergeToDisk(const std::shared_ptr<Workspace>& work, const Runs& runs);

}  // namespace weir::spine
