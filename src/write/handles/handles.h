#pragma once

#include "txn/instant_writer.h"
#include "write/handles/stamped_rows.h"
#include "write/plan/write_plan.h"
#include "write/table_write.h"

namespace weir::write {

// Writes new file groups of about the target size until `rows` runs out. A bucket gets just one.
Status CreateFiles(TaskScope& scope, const Destination& destination, StampedRows& rows);

// Writes new file groups from at most `most_rows` rows that are the payload of StampedRows already.
Status WriteNewGroups(TaskScope& scope, const Destination& destination, ChunkStream& rows,
                      int64_t most_rows, bool sorted_by_key);

// Writes the slice's rows as its next base file. `projection` is of the payload of StampedRows.
Status CompactSlice(TaskScope& scope, const scan::FileSlice& slice,
                    const scan::Projection& projection);

// Writes what a write has made of the slice as its next base file. `counts` is called at the end.
Status ReplaceSlice(TaskScope& scope, const GroupChanges& group, ChunkStream& rows,
                    const std::function<hudi::ChangeCounts()>& counts);

// Writes the next base file of a group. It holds the old rows with the changes
// applied, and as many of `new_rows` as bring it to the target size.
Status RewriteFile(TaskScope& scope, const GroupChanges& group, StampedRows& new_rows);

// Writes a group's changes as new log files, together with the older logs that it takes in.
Status AppendToLog(TaskScope& scope, const GroupChanges& group);

// Spark's inserts can leave a key in a table several times, and a change by key replaces all such
// copies by one row, or by none. That is wrong for an update of some columns, in which each keeps
// its other values.
//
// If the group's changes are such and meet copies, this writes the group anew, a row at a time, and
// returns true. Otherwise it writes nothing.
Result<bool> UpdateEachCopy(TaskScope& scope, const GroupChanges& group);

// Writes the next base file of a group that has `leaving_copies`.
Status EditCopies(TaskScope& scope, const GroupChanges& group);

// What the tasks of a plan have written.
struct WriteOutput {
  std::vector<hudi::WriteStat> stats;
  hudi::ChangeCounts counts;
};

// Takes the tasks out of the plan and runs them. Their numbers start at `first_number`. `beside`,
// if given, is run as one more task.
Result<WriteOutput> RunPlan(const txn::Job& job, const scan::Snapshot& snapshot,
                            const WriteRequest& request, const SortedInput& input, WritePlan& plan,
                            txn::InstantWriter& writer, const std::function<Status()>& beside,
                            size_t first_number = 0);

}  // namespace weir::write
