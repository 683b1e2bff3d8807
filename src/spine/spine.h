#pragma once

#include <span>
#include <unordered_map>

#include "base/mutex.h"
#include "spine/key_sort.h"
#include "spine/run_merger.h"

namespace weir::spine {

// Takes rows in any order and gives them back by shard, sorted by key. A shard is a number that the
// caller gives a meaning, such as a partition or a file group. The key is a chunk's first column.
//
// Each inserted chunk becomes one immutable sorted run, in memory or on disk as the pressure on the
// budget says. Runs are merged while they are read, a bounded chunk at a time. In a read or a write
// of a table, it is the one place that holds more than a few chunks of rows. Many threads
// may insert, or scan; but a scan that is opened during an insert may miss older rows too.
class Spine {
 public:
  using Change = std::function<Result<Chunk>(const Chunk&)>;

  // `supersedes` folds the rows of one key. If it is empty, scans keep them all.
  Spine(Supersedes supersedes, std::shared_ptr<Workspace> work)
      : supersedes_(std::move(supersedes)), work_(std::move(work)) {}

  // Adds the placed rows; reorders `placements`. Chunks may be inserted in any order: `arrival`,
  // which each has its own of, says which came first. Within a chunk, a later row arrived later.
  // After a failure, the spine is of no use.
  Status Insert(const Chunk& rows, std::span<Placement> placements, int64_t arrival);

  // Adds every row to shard 0.
  Status InsertWhole(const Chunk& rows, int64_t arrival);

  // Call it between inserts and scans, with nothing else running. It merges runs on disk, up to
  // `at_once` merges at a time, but only if a scan could not hold a page of each, or if scans of
  // small shards would read each page many times.
  Status Seal(int at_once = 1);

  // Adds every row of the stream to shard 0, in the order that they come, and seals.
  Status InsertAll(ChunkStream& rows);

  // Moves every row to `other`, through `change`, which must keep the rows and their keys. They
  // keep their shards and arrivals. This spine must not have been sealed, and is of no use
  // afterwards.
  Status MoveInto(Spine& other, const Change& change);

  // Both count rows before those with one key are folded.
  int64_t CountRows(uint32_t shard) const { return TotalsOf(shard).rows; }
  int64_t CountBytes(uint32_t shard) const { return TotalsOf(shard).bytes; }
  int64_t LargestRowBytes(uint32_t shard) const { return TotalsOf(shard).largest_row_bytes; }

  // Whether two rows of the shard have one key.
  Result<bool> RepeatsKey(uint32_t shard) const;

  // The stream may outlive the spine.
  std::unique_ptr<ChunkStream> Scan(uint32_t shard, int64_t chunk_bytes) const;
  // Scans without folding: it gives all rows of a key, as they arrived.
  std::unique_ptr<ChunkStream> ScanAll(uint32_t shard, int64_t chunk_bytes) const;

 private:
  struct Totals {
    int64_t rows = 0;
    int64_t bytes = 0;
    int64_t largest_row_bytes = 0;
  };

  Result<Page> Sort(const Chunk& rows, std::span<Placement> placements) const;
  Status InsertMerged(const SpilledRun& run, const Change& change);
  void Add(std::shared_ptr<const Run> run);
  void Count(const Page& page);
  Totals TotalsOf(uint32_t shard) const;
  // Both take the runs that are to be merged next out of `runs_`.
  Runs TakeRunsToSpillAsOne();
  std::vector<Runs> TakeMerges(int at_once);

  Supersedes supersedes_;
  std::shared_ptr<Workspace> work_;
  mutable Mutex mutex_;
  Runs runs_ GUARDED_BY(mutex_);
  size_t known_on_disk_ GUARDED_BY(mutex_) = 0;        // So many of the first runs are on disk.
  int64_t spilled_page_bytes_ GUARDED_BY(mutex_) = 0;  // Sums the largest page of each run on disk.
  std::unordered_map<uint32_t, Totals> totals_ GUARDED_BY(mutex_);
};

// One shard of a spine. It is empty if there is no spine.
struct RowSet {
  std::shared_ptr<const Spine> spine;
  uint32_t shard = 0;

  int64_t CountRows() const { return spine ? spine->CountRows(shard) : 0; }
  int64_t CountBytes() const { return spine ? spine->CountBytes(shard) : 0; }
  int64_t LargestRowBytes() const { return spine ? spine->LargestRowBytes(shard) : 0; }
  std::unique_ptr<ChunkStream> Scan(int64_t chunk_bytes) const {
    return spine ? spine->Scan(shard, chunk_bytes) : std::make_unique<EmptyStream>();
  }
};

}  // namespace weir::spine
