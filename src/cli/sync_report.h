#pragma once

#include "cli/json_report.h"
#include "weir/sync.h"

namespace weir::cli {

// What follows the line of a write.
std::string SyncSummary(const std::vector<SyncedTable>& tables);

}  // namespace weir::cli
