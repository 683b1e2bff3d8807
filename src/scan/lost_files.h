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

// Fails if a write that looks unfinished is one that a later commit has seen completed.
Status CheckNoCommitLost(const Context& context, const Snapshot& snapshot);

}  // namespace weir::scan
