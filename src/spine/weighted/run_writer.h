#pragma once

#include <arrow/io/type_fwd.h>

#include "spine/run_merger.h"
#include "spine/weighted/cursors.h"
#include "spine/weighted/run_file_format.h"

namespace weir::spine {

// Merges weighted runs into one at the end of `file`. It writes nothing if all of their rows
// cancel. If `keeps` is given, only the keys for which it is true are written.
Result<RunExtent> WriteRun(const Runs& runs, const IndexLength& index_length,
                           arrow::io::OutputStream& file, MemoryBudget& budget,
                           const std::function<bool(std::string_view)>& keeps = nullptr);

// Takes out of `stored` the runs that a new one of `bytes` should be merged with, so that there are
// few, and each row is written again only a few times.
Runs TakeDueRuns(Runs& stored, int64_t bytes);

}  // namespace weir::spine
