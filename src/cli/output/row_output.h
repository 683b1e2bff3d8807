#pragma once

#include <arrow/io/type_fwd.h>

#include "cli/arguments.h"
#include "cli/output/progress.h"

namespace weir::cli {

// Writes all of `rows` to `out`, which it leaves open, and returns how many there were. For a
// terminal, a line feed within a value is spelled out like any other control character.
arrow::Result<int64_t> WriteRows(arrow::RecordBatchReader& rows, OutputFormat format,
                                 bool is_for_terminal,
                                 const std::shared_ptr<arrow::io::OutputStream>& out);

// Writes the rows where and how the call asks, and then its report.
arrow::Status Export(const std::shared_ptr<arrow::RecordBatchReader>& rows, const Invocation& call,
                     Progress& progress);

// The other end of a pipe may well print to the same terminal, as less and grep do.
bool HidesProgress(const Invocation& call);

}  // namespace weir::cli
