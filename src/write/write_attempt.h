#pragma once

#include "write/delete_recorder.h"
#include "write/given_columns.h"
#include "write/transaction.h"
#include "write/write_tasks.h"

namespace weir {

// The schema of a table that has taken rows with `columns`, which may be null.
Result<TableSchema> SchemaAfter(const Context& context, const Snapshot& snapshot,
                                Operation operation, const std::shared_ptr<arrow::Schema>& columns);

// The steps of a write on one snapshot, wherever its tasks are planned and run.
class WriteAttempt {
 public:
  // The job and the request must outlive it.
  WriteAttempt(Job& job, Snapshot snapshot, const WriteRequest& request)
      : job_(job), request_(request), before_(snapshot.schema), snapshot_(std::move(snapshot)) {}

  // Gives the snapshot the schema that the table will have.
  Status TakeColumns(const std::shared_ptr<arrow::Schema>& columns);
  const Snapshot& snapshot() const { return snapshot_; }

  // Reads which deletes the table remembers. It comes after TakeColumns, and before all that
  // follows.
  Status LoadDeletes();
  DeleteRecorder& deletes() const { return *deletes_; }

  // With what concerns schema and state.
  Footprint Completed(Footprint footprint) const;
  // Even a write that changes nothing must leave its key, or its repetition might change something.
  bool MustCommit(const WritePlan& plan) const {
    return !plan.replaced.empty() || !request_.state_name().empty() || deletes_->has_changes();
  }
  Status Begin(Transaction& transaction) const;
  // These set the times and counts of the result.
  Result<WriteResult> Commit(Transaction& transaction, WritePlan plan, WriteOutput output,
                             int64_t input_rows) const;
  Result<WriteResult> DryRun(WritePlan plan, int64_t input_rows) const;

 private:
  Job& job_;
  const WriteRequest& request_;
  const TableSchema before_;
  Snapshot snapshot_;
  bool may_round_ = false;
  std::unique_ptr<DeleteRecorder> deletes_;
};

// Refuses rows that must not replace the stored ones, and fills in what others lack. Returns the
// input to plan, or nothing if that is `input` as it is.
Result<std::optional<SortedInput>> MeetStoredRows(const Job& job, const Snapshot& snapshot,
                                                  const WriteRequest& request,
                                                  const SortedInput& input,
                                                  const GivenColumns& given);

// Takes those steps in this process. The write also depends on all of any partition for which
// `reads`, if given, is true.
Result<WriteResult> AttemptWrite(Job& job, Snapshot snapshot, const WriteRequest& request,
                                 const SortedInput& taken, const GivenColumns& given,
                                 const std::function<bool(const std::string&)>& reads = nullptr);

}  // namespace weir
