#pragma once

#include "cli/arguments.h"
#include "cli/progress.h"

namespace weir::cli {

// Writes the rows where and how the call asks, and then its report.
arrow::Status Export(const std::shared_ptr<arrow::RecordBatchReader>& rows, const Invocation& call,
                     Progress& progress);

// The other end of a pipe may well print to the same terminal, as less and grep do.
bool HidesProgress(const Invocation& call);

}  // namespace weir::cli
