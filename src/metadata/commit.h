#pragma once

#include "hudi/metadata/metadata_record.h"
#include "txn/table_lock.h"

// Tells Hudi's metadata table, if the table has one, what an action has done to its files.
namespace weir::metadata {

// By partition.
using FileChanges = std::map<std::string, hudi::Listing>;

FileChanges FilesRemoved(const hudi::FilesByPartition& files);

// Must come before the action at `instant` completes. It replaces what an earlier run has recorded.
Status RecordInMetadata(const txn::TableLock& lock, const hudi::TableConfig& config,
                        const hudi::Timeline& timeline, const std::string& instant,
                        const FileChanges& changes);

// The participant that records writes, rollbacks and restores.
const txn::Participant& AsParticipant();

}  // namespace weir::metadata
