#pragma once

#include "adopt/open_questions.h"
#include "config/options.h"
#include "hudi/version_merger.h"
#include "index/remembered_deletes.h"
#include "scan/file_slices.h"
#include "txn/conflict_check.h"
#include "write/intake/intake.h"
#include "write/plan/upkeep_costs.h"

namespace weir::write {

struct GroupChanges {
  scan::FileSlice slice;
  spine::RowSet changes;
  // Some of the deletes must keep no later row out, so on merge-on-read they go to an erasing log.
  bool erases = false;
  // Some of the rows would lose in a log, to an erasing delete or to the row that it took away; or
  // they are so many that a new base file costs less than a log.
  bool needs_rewrite = false;
  std::optional<LogTier> tier;  // If they go to a log, and are few enough for it to have one.
  // Only of edits to keys that are stored more than once: a key, and the sequence number of a copy
  // that leaves. A null there says that none may stay. `changes` may then repeat those keys.
  spine::RowSet leaving_copies;

  bool is_empty() const { return changes.CountRows() + leaving_copies.CountRows() == 0; }
};

// Work within one partition that shares no file group with any other task. The new rows fill
// `groups` in turn, and then new files.
struct WriteTask {
  Destination destination;
  std::vector<GroupChanges> groups;
  spine::RowSet new_rows;
  bool is_in_old_partition = false;
  bool is_crowded = false;  // Its partition has small groups that are due to be merged.
};

struct WritePlan {
  std::vector<WriteTask> tasks;
  // Whether some rows go to a bucket's log without our knowing which of them are new.
  bool appends_blindly = false;
  bool is_routed = true;  // Whether each change says if it inserts or updates.
  int64_t moves = 0;      // Rows that leave one partition for another.
  std::vector<hudi::FileGroupId> replaced;
  txn::Footprint footprint;  // All but what concerns schema and state. It refers to the input.
};

// Lists the partitions that the input is bound for, and finds each row its file group. It only
// reads. See IntakeRules for `is_partial`.
Result<WritePlan> PlanWrite(const Context& context, const scan::Snapshot& snapshot,
                            const Tuning& tuning, Operation operation, bool is_partial,
                            const SortedInput& input, const index::RememberedDeletes& remembered);

// As PlanWrite, for input that is edits.
Result<WritePlan> PlanEdits(const Context& context, const scan::Snapshot& snapshot,
                            const Tuning& tuning, const SortedInput& edits);

// What the plan would do, if its lookups can tell.
Result<std::optional<hudi::ChangeCounts>> CountChanges(const Context& context,
                                                       const WritePlan& plan);

using SlicesByPartition = std::map<std::string, std::vector<scan::FileSlice>>;

// The tasks for rows that have their destinations, each of which has an entry in `slices`. Of the
// footprint it sets the groups. Rows that are late for what is `remembered` are left out.
Result<WritePlan> PlanTasks(const Context& context, const scan::Snapshot& snapshot,
                            const Tuning& tuning, Operation operation, bool is_partial,
                            const SortedInput& input, const SlicesByPartition& slices,
                            const index::RememberedDeletes* remembered = nullptr);

// The working memory that a task should be granted. It exceeds an ordinary task's for a large log
// block, very many columns or very large rows, and then fewer tasks run at once.
int64_t TaskBytes(const WriteTask& task, const scan::Snapshot& snapshot, const Tuning& tuning,
                  const WorkSizes& sizes, int64_t log_block_cap);

// Whether the group's log is to have its rows as Parquet, and not as Avro.
bool WantsParquetBlocks(const GroupChanges& group, const Tuning& tuning, const WorkSizes& sizes,
                        int64_t log_block_cap, int64_t rows_taken_in);

// The most bytes of records that one append buffers, and so the largest block that it writes:
//   min(configured, max(16 MiB, budget x 0.4 / threads x fraction))
// or the configured size if the budget is kUnlimitedMemory.
int64_t LogBlockCap(const Tuning& tuning, int64_t budget_bytes, int threads);

// A write asks the questions of adopt/open_questions.h only if the answer would change its result.
// Fails, naming the flag that answers it, if the plan for `input` depends on an open question. It
// reads nothing if none is open.
Status CheckOpenQuestions(const Context& context, const scan::Snapshot& snapshot,
                          Operation operation, bool is_partial, const SortedInput& input,
                          const WritePlan& plan);

// Checks only the open questions about two rows of the input, for a caller that folds them itself.
Status CheckInputOrder(const Context& context, const hudi::TableConfig& config,
                       const SortedInput& input);

}  // namespace weir::write
