#pragma once

#include <map>
#include <mutex>
#include <span>

#include "spine/key_sort.h"
#include "spine/run_merger.h"

namespace weir {

// A good size for a chunk to insert: it is sorted within the processor's cache, and runs stay few.
constexpr int64_t kRunBytes = 16 << 20;

// Takes rows in any order and gives them back by shard, sorted by key. A shard is a number that the
// caller gives a meaning, such as a partition or a file group. The key is a chunk's first column.
//
// Each inserted chunk becomes one immutable sorted run, and runs are merged only while they are
// read, a bounded chunk at a time. It is the one place that holds more than a few chunks of rows.
// Thread-safe.
class Spine {
 public:
  // See MergeSegments for `supersedes`.
  Spine(Supersedes supersedes, Executor& executor, arrow::MemoryPool* pool)
      : supersedes_(std::move(supersedes)), executor_(executor), pool_(pool) {}

  // Adds the placed rows; reorders `placements`. Chunks may be inserted in any order: `arrival`
  // says which came first. Within a chunk, a later row arrived later.
  Status Insert(const Chunk& rows, std::span<Placement> placements, int64_t arrival);
  // Adds every row of the stream to shard 0, in the order that they come.
  Status InsertAll(ChunkStream& rows);

  // Both count rows before those with one key are folded.
  int64_t CountRows(uint32_t shard) const;
  int64_t CountBytes(uint32_t shard) const;

  // The rows inserted so far. The stream may outlive the spine.
  std::unique_ptr<ChunkStream> Scan(uint32_t shard, int64_t chunk_bytes) const;

 private:
  std::vector<Segment> SegmentsOf(uint32_t shard) const;

  Supersedes supersedes_;
  Executor& executor_;
  arrow::MemoryPool* pool_;
  mutable std::mutex mutex_;
  std::map<uint32_t, std::vector<Segment>> shards_;
};

}  // namespace weir
