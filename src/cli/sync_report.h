#pragma once

#include "cli/json_report.h"
#include "weir/sync.h"

namespace weir::cli {

Json SyncToJson(const std::vector<SyncedTable>& tables);

}  // namespace weir::cli
