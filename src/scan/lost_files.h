#pragma once

#include "scan/file_slices.h"
#include "scan/partition_filter.h"

// A listing cannot show what is gone, so slices are compared with what the commits have written.
// These calls fail with kCorrupt if a file is missing, or a log is cut short. That may also be
// because the snapshot is outdated. Slices must be sorted by group.
namespace weir::scan {

// `slices` are all those of the partition.
Status CheckNoneLostIn(const Context& context, const Snapshot& snapshot,
                       const std::string& partition, std::span<const FileSlice> slices);
// `slices` are all those of the partitions that the filter admits.
Status CheckNoneLost(const Context& context, const Snapshot& snapshot,
                     const PartitionFilter& filter, std::span<const FileSlice> slices);
// Looks only for the files of `groups`.
Status CheckNoneLostOf(const Context& context, const Snapshot& snapshot, const GroupFiles& groups);

// Whether commits have left files in the folder, which makes it a partition even without its
// marker.
Result<bool> HasCommittedFiles(const Context& context, const Snapshot& snapshot,
                               const std::string& folder);

// Adds those groups of the partitions, or of the table, whose files are all gone, so that an
// overwrite replaces them too.
Status AddLostGroups(const Context& context, const Snapshot& snapshot,
                     const std::optional<std::set<std::string>>& partitions,
                     std::vector<hudi::FileGroupId>& groups);

// Has what these calls need read now, so that it may be done beside other requests.
Status LoadInventory(const Context& context, const Snapshot& snapshot);
// Whether the calls that have been made have known of every file that the snapshot has.
bool KnowsAllFiles(const Snapshot& snapshot);

// The partitions that the commits have written, if they are few and have been read already.
std::set<std::string> LikelyPartitions(const Snapshot& snapshot);

// The instant of each group's oldest log, as far as the commits are known.
Result<std::map<hudi::FileGroupId, std::string>> OldestLogs(const Context& context,
                                                            const Snapshot& snapshot);

// Fails if a write that looks unfinished is one that a later commit has seen completed.
Status CheckNoCommitLost(const Context& context, const Snapshot& snapshot);

// Brings the stored inventory up to date. It ignores a failure, which costs only time.
void StoreInventory(const hudi::HeldLock& lock, const Context& context, const Snapshot& snapshot);
// Does so now and then, after a commit of `files` files on top of the snapshot has given `now`.
void StoreInventoryIfDue(const hudi::HeldLock& lock, const Context& context,
                         const Snapshot& snapshot, const hudi::Timeline& now, size_t files);

}  // namespace weir::scan
