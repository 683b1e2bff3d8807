#pragma once

#include "format/commit_metadata.h"
#include "format/metadata_record.h"
#include "write/job.h"

// Tells Hudi's metadata table, if the table has one, what an action has done to its files. The
// config and the timeline must have been read under the table's lock.
namespace weir {

// By partition.
using FileChanges = std::map<std::string, Listing>;

FileChanges FilesAdded(std::span<const WriteStat> stats);
FileChanges FilesRemoved(const FilesByPartition& files);

// Must come before the action at `instant` completes. It replaces what an earlier run has recorded.
Status RecordInMetadata(Job& job, const TableConfig& config, const Timeline& timeline,
                        const std::string& instant, const FileChanges& changes);

// Takes back what was recorded for pending actions. Must come before they leave the timeline, or
// it would count. For an action that is alive, it needs no lock.
Status RetractFromMetadata(const Job& job, const TableConfig& config, const Timeline& timeline,
                           const std::vector<std::string>& instants);

// The files that it lists and storage lacks. It lists every partition.
Result<FileChanges> FindFilesGone(const Job& job, const TableConfig& config,
                                  const Timeline& timeline);

}  // namespace weir
