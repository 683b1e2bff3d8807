#pragma once

#include <span>

#include "columns/arrays.h"
#include "services/garbage.h"
#include "txn/transaction.h"
#include "weir/results.h"

namespace weir::services {

// Has other processes write the files of a compaction that has begun, each by CompactShare.
using RemoteCompactor =
    std::function<Result<std::vector<hudi::WriteStat>>(txn::Transaction&, int64_t slices)>;

// Runs the plans that nobody else is running, and then compacts every group that has logs.
Result<ServiceResult> Compact(txn::Job& job, bool dry_run,
                              const RemoteCompactor& remotely = nullptr);

// What the services that follow a write go by.
struct AfterWrite {
  // Its timeline need only be recent: it spares the lock when nothing is due.
  txn::OwnCommit commit;
  bool is_synced = false;     // To a catalog, whose engines may read only base files.
  RemoteCompactor remotely;   // May be empty.
  size_t commits_before = 0;  // On the active timeline, before the write and its services.
};

Result<ServiceResult> CompactIfDue(txn::Job& job, const AfterWrite& write);
// How many more delta commits make one due, if no other write is under way: at least 1. Empty if it
// goes by cost.
std::optional<int> CommitsUntilCompaction(const ServicePolicy& policy,
                                          const hudi::Timeline& timeline);

// Writes the files for one of `shares` equal shares of the slices in the plan at `compaction`.
Result<std::vector<hudi::WriteStat>> CompactShare(txn::Job& job, const std::string& compaction,
                                                  size_t share, size_t shares);

// A clean holds the table's lock from its listing to its end.

// Lists the whole table.
Result<ServiceResult> Clean(txn::Job& job, const Retention& asked, bool dry_run);

// For a clean that was given no retention: fails if it would delete files of a table of another's
// by Weir's default.
Status CheckRetentionIsKnown(txn::Job& job);

// After a write. It lists only the partitions in which commits have superseded files, unless the
// past may have outgrown the size that the default retention allows.
Result<ServiceResult> CleanIfDue(txn::Job& job, const AfterWrite& write);

// The table once killed cleans are finished too.
Result<scan::Snapshot> LoadForCleaning(const txn::TableLock& lock, ServiceResult& result);

// Deletes the files, as one clean or several.
Status DeleteGarbage(const txn::TableLock& lock, const scan::Snapshot& snapshot,
                     const hudi::Instant& earliest_retained, const std::string& policy,
                     const Garbage& garbage, ServiceResult& result);

// An archival holds the table's lock from start to end.

// Archives down to the least number of commits that the timeline keeps, as far as that is safe.
Result<ServiceResult> Archive(txn::Job& job, bool dry_run);

// Whether the write is the one in about ten that does the upkeep which would cost more than a small
// commit. These writes come round also while archival is held back.
bool EndsBatch(const txn::Job& job, const AfterWrite& write);

// After a write. It waits until it can take a whole batch.
Result<ServiceResult> ArchiveIfDue(txn::Job& job, const AfterWrite& write);

// Merges the small files of each partition. With `sort_by` it rewrites all files, in that order.
Result<ServiceResult> Cluster(txn::Job& job, const std::vector<std::string>& sort_by, bool dry_run);

// After a write. Fails with kConflict if a write has changed one of its files meanwhile.
Result<ServiceResult> ClusterIfDue(txn::Job& job, const AfterWrite& write);

// A binary column whose bytes sort as the rows do by `columns` in turn: ascending, nulls first and
// NaN last.
Result<ColumnPtr> MakeSortKeys(std::span<const ColumnPtr> columns, arrow::MemoryPool* pool);

// `time` is a user's, or empty for now.
Result<SavepointInfo> CreateSavepoint(txn::Job& job, const std::string& time,
                                      const std::string& comment, bool dry_run);
Result<std::vector<SavepointInfo>> ListSavepoints(const Context& context,
                                                  const scan::Snapshot& snapshot);
Result<SavepointInfo> DropSavepoint(txn::Job& job, const std::string& instant, bool dry_run);
// The paths of the files that a savepoint needs, and storage lacks.
Result<std::vector<std::string>> FindMissingFiles(const Context& context,
                                                  const scan::Snapshot& snapshot,
                                                  const hudi::Instant& savepoint);

// An empty `savepoint` stands for the latest. It has happened once its plan is on the timeline; a
// failure from then on is kCommitUnknown, and the next writer finishes it.
Result<ServiceResult> Restore(txn::Job& job, const std::string& savepoint, bool dry_run);

// Removes Hudi's metadata table or, with `keeps_files`, its other partitions. Returns the names of
// those that were listed. It also finishes a drop that was killed.
Result<std::vector<std::string>> DropMetadata(txn::Job& job, bool keeps_files, bool dry_run);

// Runs the services that are due after a commit, and adds what they did to its result. One that
// yields to a rival is no failure, and one that fails does not keep the others from running.
// Without `rewrites`, it neither compacts nor clusters.
void RunDueServices(txn::Job& job, bool is_synced, bool rewrites, const RemoteCompactor& remotely,
                    WriteResult& commit);

}  // namespace weir::services
