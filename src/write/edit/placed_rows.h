#pragma once

#include "hudi/keys/partition_path.h"
#include "spine/batched_inserts.h"
#include "write/commit_size.h"
#include "write/intake/intake.h"

namespace weir::write {

// Sorts versions by destination and key, from pieces of any size. A scan of the result gives one
// version of each key, and ScanAll gives them all. Thread-safe.
class PlacedRows {
 public:
  // The arguments must outlive it.
  PlacedRows(const Context& context, const hudi::TableConfig& config);

  Status Add(const Chunk& versions, const hudi::RowPartitions& partitions);
  // Of the result, it sets the spine, the shards and the count of rows.
  Result<SortedInput> Finish();

 private:
  const Context& context_;
  const hudi::TableConfig& config_;
  spine::BatchedInserts rows_;
  Mutex mutex_;
  SortedInput placed_ GUARDED_BY(mutex_);
  DestinationCounter destinations_ GUARDED_BY(mutex_);
};

// For a footprint: the keys of `rows` that are bound for a partition. With `is_in_all`, they have
// one destination, which stands for every partition.
decltype(txn::Footprint::keys_in) KeysByPartition(const SortedInput& rows, bool is_in_all);

// From the texts of `_hoodie_partition_path`.
hudi::RowPartitions PartitionsNamedBy(const arrow::ArrayData& paths, arrow::MemoryPool* pool);

// Versions that only name keys: they have no ordering values and no payload.
Result<Chunk> BareVersions(const scan::Snapshot& snapshot, const ColumnPtr& keys, hudi::RowOp op,
                           arrow::MemoryPool* pool);

}  // namespace weir::write
