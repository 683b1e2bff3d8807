#pragma once

#include "cli/arguments.h"

namespace weir::cli {

arrow::Status RunWrite(const Table& table, const Invocation& call);
arrow::Status RunRead(const Table& table, const Invocation& call);
arrow::Status RunFiles(const Table& table, const Invocation& call);
arrow::Status RunInfo(const Table& table, const Invocation& call);
arrow::Status RunTimeline(const Table& table, const Invocation& call);

}  // namespace weir::cli
