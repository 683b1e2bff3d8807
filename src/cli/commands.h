#pragma once

#include "cli/arguments.h"

namespace weir::cli {

arrow::Status RunWrite(const Table& table, const Invocation& call);
arrow::Status RunRead(const Table& table, const Invocation& call);
arrow::Status RunInfo(const Table& table, const Invocation& call);
arrow::Status RunTimeline(const Table& table, const Invocation& call);

// The most memory that this process has had resident, libraries included.
int64_t PeakResidentBytes();

}  // namespace weir::cli
