#pragma once

#include "hudi/properties/table_config.h"
#include "state/column_mark.h"
#include "txn/transaction.h"
#include "weir/results.h"
#include "write/delete_recorder.h"
#include "write/handles/handles.h"
#include "write/intake/given_columns.h"

namespace weir::write {

// The schema of a table that has taken rows with `columns`, which may be null.
Result<schema::TableSchema> SchemaAfter(const Context& context, const scan::Snapshot& snapshot,
                                        Operation operation,
                                        const std::shared_ptr<arrow::Schema>& columns);

// The table's schema with `columns` in the place of its own.
Result<schema::TableSchema> SchemaWithJust(const scan::Snapshot& table,
                                           const arrow::Schema& columns);

// The job's tuning, with what follows from the table's writers and from the request.
Tuning TuningFor(const txn::Job& job, const hudi::TableConfig& config, const WriteRequest& request);

// The steps of a write on one snapshot, wherever its tasks are planned and run.
class WriteAttempt {
 public:
  // The job and the request must outlive it.
  WriteAttempt(txn::Job& job, scan::Snapshot snapshot, const WriteRequest& request)
      : job_(job), request_(request), before_(snapshot.schema), snapshot_(std::move(snapshot)) {}

  // Gives the snapshot the schema that the table will have.
  Status TakeColumns(const std::shared_ptr<arrow::Schema>& columns);
  const scan::Snapshot& snapshot() const { return snapshot_; }

  // Reads which deletes the table remembers. It comes after TakeColumns, and before all that
  // follows.
  Status LoadDeletes();
  DeleteRecorder& deletes() const { return *deletes_; }

  // Adds to the footprint what concerns schema and state.
  txn::Footprint Completed(txn::Footprint footprint) const;
  // Even a write that changes nothing must leave its key, or its repetition might change something.
  bool MustCommit(const WritePlan& plan) const {
    return !plan.replaced.empty() || !request_.state_name().empty() || deletes_->has_changes();
  }
  Status Begin(txn::Transaction& transaction) const;
  // These set the times and counts of the result.
  Result<WriteResult> Commit(txn::Transaction& transaction, WritePlan plan, WriteOutput output,
                             int64_t input_rows) const;
  Result<WriteResult> DryRun(WritePlan plan, int64_t input_rows) const;
  // Runs the plan's tasks in this process, in a transaction of their own, and commits them.
  Result<WriteResult> RunAndCommit(WritePlan plan, const SortedInput& input) const;

 private:
  txn::Job& job_;
  const WriteRequest& request_;
  const schema::TableSchema before_;
  scan::Snapshot snapshot_;
  bool may_round_ = false;
  state::ColumnMark replaced_columns_;  // It has no paths unless the request drops or retypes some.
  std::unique_ptr<DeleteRecorder> deletes_;
};

// Refuses rows that must not replace the stored ones, and fills in what others lack. Returns the
// input to plan, or nothing if that is `input` as it is.
Result<std::optional<SortedInput>> MeetStoredRows(const txn::Job& job,
                                                  const scan::Snapshot& snapshot,
                                                  const WriteRequest& request,
                                                  const SortedInput& input,
                                                  const GivenColumns& given);

// Takes those steps in this process.
Result<WriteResult> AttemptWrite(txn::Job& job, scan::Snapshot snapshot,
                                 const WriteRequest& request, const SortedInput& taken,
                                 const GivenColumns& given);

// What a write's result says beside its counts.

// Empty if the table had no columns before.
std::vector<ColumnChange> ColumnChangesBetween(const arrow::Schema& before,
                                               const arrow::Schema& after);

// For the write that creates the table.
std::vector<std::string> NotesOnNewTable(const hudi::TableConfig& config);

}  // namespace weir::write
