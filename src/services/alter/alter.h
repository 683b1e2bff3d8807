#pragma once

#include "scan/file_slices.h"
#include "schema/column_edits.h"
#include "txn/job.h"
#include "weir/alter.h"

namespace weir::services {

// Says what becomes of the table's views if it gets the `edited` schema, which may be null, and
// perhaps loses its past.
using ViewForecast = std::function<Result<std::vector<std::string>>(
    const schema::EditedSchema* edited, bool loses_past)>;

// See Table::Alter. It does not sync. The columns change in one step and the version in a second,
// but what either would refuse is refused before both.
Result<AlterResult> Alter(txn::Job& job, const AlterOptions& options, const ViewForecast& forecast);

// One attempt at one commit after which the table has exactly the rows and columns of the past
// snapshot `then`. The rows keep their record keys, and get the new commit's time. `now` must come
// from txn::RunAttempts, unless it is a dry run. It conflicts with every rival, and runs no
// services.
Result<WriteResult> ReplaceWithSnapshot(txn::Job& job, const scan::Snapshot& now,
                                        const scan::Snapshot& then, bool dry_run);

// The rest is for the files of this folder. Each step adds what it does, or would do, to `result`.

// Fails for edits that the table cannot take, whatever its rows are.
Result<schema::EditedSchema> PlanColumnChange(const txn::Job& job, const scan::Snapshot& table,
                                              const std::vector<schema::ColumnEdit>& edits);
bool NeedsRewrite(const schema::EditedSchema& edited);
// One attempt.
Status ChangeColumns(txn::Job& job, const scan::Snapshot& table, const schema::EditedSchema& edited,
                     bool dry_run, AlterResult& result);

// Whether the table gets a new timeline, and so loses its past.
inline bool ReplacesTimeline(int from, int to) { return (from == 6) != (to == 6); }
// Fails if the table cannot have that version. With `counts_logs`, it adds what must be compacted.
Status PlanVersionChange(const txn::Job& job, const scan::Snapshot& table, int version,
                         bool counts_logs, AlterResult& result);
// It also removes what a change to this version has left when it was killed.
Status ChangeVersion(txn::Job& job, int version, AlterResult& result);

// Fails unless the budget has room for a commit with a file for each slice.
Status CheckOneCommitHolds(const Context& context, std::span<const scan::FileSlice> slices);

}  // namespace weir::services
