#pragma once

#include <arrow/io/type_fwd.h>

#include "spine/run_file_format.h"
#include "spine/weighted_cursors.h"

namespace weir {

// Merges weighted runs into one at the end of `file`. It writes nothing if all of their rows
// cancel. If `keeps` is given, only the keys for which it is true are written.
Result<RunExtent> WriteRun(const Runs& runs, const IndexLength& index_length,
                           arrow::io::OutputStream& file, MemoryBudget& budget,
                           const std::function<bool(std::string_view)>& keeps = nullptr);

}  // namespace weir
