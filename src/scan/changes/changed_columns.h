#pragma once

#include "scan/time_range.h"

// A feed of changes reads old files by name, with the columns of its range's end.
namespace weir::scan {

// The top-level ones among `columns` that cannot be read by name from files that are older than a
// commit which has touched `paths`.
std::set<std::string> ColumnsTouchedBy(const std::set<std::string>& paths,
                                       const arrow::Schema& columns);

// Fails with kHistoryGone if a commit in the range has touched one of `columns`, or one that a
// merge needs. With `gives_remedy`, the message says how a user can read on.
Status CheckColumnsUnchanged(const TimeRange& range, std::vector<std::string> columns,
                             bool gives_remedy);

}  // namespace weir::scan
