#pragma once

#include "services/garbage.h"
#include "write/job.h"

// A clean holds the table's lock from its listing to its end.
namespace weir {

// Lists the whole table.
Result<ServiceResult> Clean(Job& job, const Retention& asked, bool dry_run);

// For a clean that was given no retention: fails if it would delete files of a table of another's
// by Weir's default.
Status CheckRetentionIsKnown(Job& job);

// After a write. It lists only the partitions in which commits have superseded files.
Result<ServiceResult> CleanIfDue(Job& job, const TableConfig& config, const Timeline& timeline);

// The table once killed cleans are finished too. It needs the lock.
Result<Snapshot> LoadForCleaning(Job& job, ServiceResult& result);

// Deletes the files, as one clean or several. It needs the lock.
Status DeleteGarbage(Job& job, const Snapshot& snapshot, const Instant& earliest_retained,
                     const std::string& policy, const Garbage& garbage, ServiceResult& result);

}  // namespace weir
