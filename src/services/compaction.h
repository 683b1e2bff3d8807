#pragma once

#include "write/job.h"

namespace weir {

// Runs the plans that nobody else is running, and then compacts every group that has logs.
Result<ServiceResult> Compact(Job& job, bool dry_run);

// After a write. `timeline` need only be recent: it spares the lock when nothing is due.
Result<ServiceResult> CompactIfDue(Job& job, const TableConfig& config, const Timeline& timeline);

}  // namespace weir
