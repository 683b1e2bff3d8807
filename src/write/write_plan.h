#pragma once

#include "base/options.h"
#include "scan/file_slices.h"
#include "write/intake.h"

namespace weir {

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

struct GroupChanges {
  FileSlice slice;
  RowSet changes;
};

// Work within one partition that shares no file group with any other task. The new rows fill
// `groups` in turn, and then new files.
struct WriteTask {
  Destination destination;
  std::vector<GroupChanges> groups;
  RowSet new_rows;
};

struct WritePlan {
  std::vector<WriteTask> tasks;
  // Whether some rows go to a bucket's log without our knowing which of them are new.
  bool appends_blindly = false;
};

// Lists the partitions that the input is bound for, and finds each row its file group. It only
// reads.
Result<WritePlan> PlanWrite(const Context& context, const Snapshot& snapshot, const Tuning& tuning,
                            Operation operation, const SortedInput& input);

}  // namespace weir
