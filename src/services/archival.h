#pragma once

#include "write/job.h"

// An archival holds the table's lock from start to end.
namespace weir {

// Archives down to the least number of commits that the timeline keeps, as far as that is safe.
Result<ServiceResult> Archive(Job& job, bool dry_run);

// After a write. It waits until it can take a whole batch.
Result<ServiceResult> ArchiveIfDue(Job& job, const TableConfig& config, const Timeline& timeline);

}  // namespace weir
