#pragma once

#include "base/mutex.h"
#include "scan/file_slices.h"
#include "sql/prune/predicate.h"

namespace weir::scan {

// Gets all files of one partition. It is called from several threads.
using PartitionVisitor = std::function<Status(const GroupFiles&)>;

// Visits the partitions in which a row may pass `filter`.
Status ForEachPartition(const Context& context, const Snapshot& snapshot,
                        const PartitionVisitor& visit, const sql::Predicate& filter = {});
Status ForEachPartitionOf(const Context& context, const std::set<std::string>& partitions,
                          const PartitionVisitor& visit);
// Visits the partitions that are given, or else all.
Status ForChosenPartitions(const Context& context, const Snapshot& snapshot,
                           const std::optional<std::set<std::string>>& partitions,
                           const PartitionVisitor& visit);

class SliceCollector {
 public:
  // What becomes of a partition that lacks a committed file.
  enum class Losses : uint8_t { kFail, kIgnore };

  SliceCollector(const Context& context, const Snapshot& snapshot, Losses losses = Losses::kFail)
      : context_(context), snapshot_(snapshot), losses_(losses) {}

  PartitionVisitor visitor();
  // The snapshot's slices in the visited partitions, by partition and file id.
  std::vector<FileSlice> Finish();

 private:
  const Context& context_;
  const Snapshot& snapshot_;
  Losses losses_;
  Mutex mutex_;
  std::vector<FileSlice> slices_ GUARDED_BY(mutex_);
};

// The slices of the partitions in which a row may pass `filter`, by partition and file id. Other
// partitions are not listed. Fails with kHistoryGone if the cleaner has taken a file of the
// snapshot, and with kCorrupt if one is lost.
Result<std::vector<FileSlice>> ListTable(const Context& context, const Snapshot& snapshot,
                                         const sql::Predicate& filter = {});
// As ListTable, but from Hudi's metadata table where that saves requests. Writers trust only
// storage.
Result<std::vector<FileSlice>> ListForReading(const Context& context, const Snapshot& snapshot,
                                              const sql::Predicate& filter);

// The files of just these groups, from one listing of each of their partitions. A group whose files
// are all gone has none.
Result<GroupFiles> ListChosenGroups(const Context& context,
                                    const std::set<hudi::FileGroupId>& groups);

// A listing cannot show what a clean took away just before it. So after one, the files that cleans
// since the snapshot have named must be checked against the slices, which are sorted by group.
Result<hudi::CleanedFiles> CleanedSince(const Context& context, const Snapshot& snapshot);
Status CheckNoneCleaned(const Context& context, const Snapshot& snapshot,
                        std::span<const FileSlice> slices,
                        const std::function<bool(const hudi::FileGroupId&)>& was_listed,
                        const hudi::CleanedFiles& cleaned);

// A snapshot's slices as Hudi's metadata table has them, by partition and file id.

// The slices that Spark would find: only in the partitions that the metadata table lists.
Result<std::vector<FileSlice>> SlicesInMetadata(const Context& context, const Snapshot& snapshot);

// The slices for a read. Empty if a listing of storage would take fewer requests, or is the safer
// way: a metadata table that is missing, behind or damaged fails no read.
std::optional<std::vector<FileSlice>> PlanFromMetadata(const Context& context,
                                                       const Snapshot& snapshot,
                                                       const sql::Predicate& filter);

}  // namespace weir::scan
