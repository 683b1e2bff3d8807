#pragma once

#include "base/options.h"
#include "format/version_merger.h"
#include "scan/file_slices.h"
#include "write/intake.h"
#include "write/remembered_deletes.h"
#include "write/rivals.h"

namespace weir {

struct GroupChanges {
  FileSlice slice;
  RowSet changes;
  // Some of the deletes must keep no later row out, so on merge-on-read they go to an erasing log.
  bool erases = false;
  // Some of the rows would lose in a log, to such a delete or to the row that it took away.
  bool needs_rewrite = false;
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
  bool is_routed = true;  // Whether each change says if it inserts or updates.
  int64_t moves = 0;      // See Relocation.
  std::vector<FileGroupId> replaced;
  Footprint footprint;  // All but what concerns schema and state. It refers to the input.
};

// Lists the partitions that the input is bound for, and finds each row its file group. It only
// reads. See IntakeRules for `is_partial`.
Result<WritePlan> PlanWrite(const Context& context, const Snapshot& snapshot, const Tuning& tuning,
                            Operation operation, bool is_partial, const SortedInput& input,
                            const RememberedDeletes& remembered);

// What the plan would do, if its lookups can tell.
Result<std::optional<ChangeCounts>> CountChanges(const Context& context, const WritePlan& plan);

}  // namespace weir
