#pragma once

#include "write/job.h"

namespace weir {

// Merges the small files of each partition. With `sort_by` it rewrites all files, in that order.
Result<ServiceResult> Cluster(Job& job, const std::vector<std::string>& sort_by, bool dry_run);

// After a write. Fails with kConflict if a write has changed one of its files meanwhile.
Result<ServiceResult> ClusterIfDue(Job& job, const TableConfig& config, const Timeline& timeline);

}  // namespace weir
