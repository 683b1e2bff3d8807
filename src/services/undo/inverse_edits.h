#pragma once

#include "write/edit/row_edits.h"

namespace weir::services {

// The rows that cannot be put back, since they are no longer as the changes left them.
struct ChangedSince {
  static constexpr size_t kMostListed = 20;

  int64_t count = 0;
  std::set<std::pair<std::string, std::string>> first;  // Partitions and keys.
};

// Makes the edits that undo some changes. The first column of `changes` is their kind, as
// Table::Changes has it, and they have all meta columns and data columns.
//
// A row counts as the same if its values are, whoever wrote them last. With `may_have_changed`, it
// compares the changes with the stored rows, and leaves out those that are already undone.
Result<ChangedSince> MakeInverseEdits(arrow::RecordBatchReader& changes, bool may_have_changed,
                                      write::RowEdits& edits);

}  // namespace weir::services
