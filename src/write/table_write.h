#pragma once

#include "input/row_source.h"
#include "scan/snapshot.h"
#include "txn/job.h"
#include "weir/options.h"
#include "weir/results.h"
#include "write/operation.h"

namespace weir::write {

// A named value that a commit sets along with its rows.
struct StateChange {
  std::string name;
  std::string value;
  // Whether the table is still as the value and the rows presume. If not, the write does nothing,
  // and counts as repeated.
  std::function<Result<bool>(const scan::Snapshot&)> still_applies;
};

struct WriteRequest {
  Operation operation;
  WriteOptions options;
  input::RowSource* source = nullptr;
  // For a delete without a source, or an overwrite with one: the rows that go are those that meet
  // it. The operation of such an overwrite is kAppend.
  std::optional<std::string> condition;
  std::string default_name;  // For a table that it creates, unless the options name it.
  std::optional<StateChange> state_change;  // Instead of an idempotency key.
  // If given, other processes have the input, of which the source is only a sample. It then takes
  // the place of AttemptWrite.
  std::function<Result<WriteResult>(txn::Job&, scan::Snapshot, const WriteRequest&)>
      attempt_remotely;
  // Instead of a source: one attempt at a write that is worked out from the stored rows.
  std::function<Result<WriteResult>(txn::Job&, scan::Snapshot, const WriteRequest&)> attempt_edits;
  bool is_refresh = false;  // Of a view, to which nothing else may write.
  // Instead of the table's own time, for the deletes of this write.
  std::optional<std::chrono::seconds> remember_deletes;
  bool is_change_stream = false;
  // If given, the table gets just these columns, even from an input without rows. Unless the write
  // overwrites the table, they must start with those that it has.
  std::shared_ptr<arrow::Schema> columns;
  bool has_new_keys = false;  // Of an append: the caller knows that the table has none of them.
  // If given, it is asked after the commit. With false, a compaction or clustering that is due is
  // left to a later write.
  std::function<bool()> has_time_to_rewrite;
  // If given, different rows with one key are refused with this advice, whatever orders them.
  std::string repeated_key_remedy;

  // In whole rows, a column that is missing is null.
  bool has_whole_rows() const { return is_refresh || is_change_stream; }
  bool is_partial() const { return !options.update_columns.empty(); }
  // Under which a commit holds that, or the idempotency key. Empty if there is none.
  std::string state_name() const {
    if (state_change) return state_change->name;
    return options.idempotency_key.empty() ? "" : "key." + options.idempotency_key;
  }
};

// One write from start to end: take the input, create a missing table, and attempt the commit until
// it succeeds. It runs no services.
Result<WriteResult> WriteTable(txn::Job& job, const WriteRequest& request);

}  // namespace weir::write
