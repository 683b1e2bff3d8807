#pragma once

#include "cli/json_report.h"
#include "weir/sync.h"

namespace weir::cli {

// Such as "created, 3 partitions added". Empty if nothing changed.
std::string DescribeSync(const SyncedTable& table);
Json SyncToJson(const std::vector<SyncedTable>& tables);

}  // namespace weir::cli
