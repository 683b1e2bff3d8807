#pragma once

#include "scan/parallel_reader.h"
#include "scan/time_range.h"
#include "weir/options.h"

namespace weir::scan {

// Whether a change of this kind takes its row away. The other kinds bring theirs.
inline bool RemovesRow(std::string_view kind) {
  return kind == "delete" || kind == "update_before";
}

// See Table::Changes.
Result<ReadTasks> TasksOfChanges(const Context& context, Snapshot latest,
                                 const ReadOptions& options);

// Changes that add up to the same, in any order, and perhaps without rows that have come and gone.
// Only the kind of change is before the columns, under a name that no table's column has. The
// context is as for ReadInParallel.
Result<std::shared_ptr<arrow::RecordBatchReader>> ReadNetChanges(Context context, TimeRange range,
                                                                 const ReadOptions& options,
                                                                 const sql::Predicate& filter);

}  // namespace weir::scan
