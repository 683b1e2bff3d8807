#pragma once

#include "config/options.h"
#include "scan/snapshot.h"
#include "weir/results.h"

namespace weir::services {

// What keeps the cleaner and archival from going on, oldest first.
Result<std::vector<UpkeepHold>> FindUpkeepHolds(const Context& context,
                                                const scan::Snapshot& snapshot,
                                                const ServicePolicy& policy);

}  // namespace weir::services
