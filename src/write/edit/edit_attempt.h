#pragma once

#include "write/edit/row_edits.h"
#include "write/table_write.h"

// Writes that are worked out from the stored rows. Each attempt works them out anew.
namespace weir::write {

// Reads the snapshot of the edits, and makes them. It may be called twice; see MetCopies.
using Editor = std::function<Status(RowEdits&)>;

// One attempt to commit what the editor makes. If `columns` are given, the table takes them as it
// does those of an upsert's input.
Result<WriteResult> AttemptEdits(txn::Job& job, scan::Snapshot snapshot,
                                 const WriteRequest& request, const Editor& editor,
                                 const std::shared_ptr<arrow::Schema>& columns = nullptr);

// Deletes the rows that meet a condition in SQL.
Status DeleteWhere(RowEdits& edits, const std::string& condition);

// Inserts the input of a write, each row of which must meet a condition in SQL.
Status InsertWhere(RowEdits& edits, const SortedInput& input, const std::string& condition);

}  // namespace weir::write
