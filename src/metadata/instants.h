#pragma once

#include "hudi/metadata/metadata_table.h"
#include "txn/table_lock.h"

// Puts instants on the metadata table's timeline, and takes them off. The lock is the table's.
namespace weir::metadata {

// Creates the file of the instant's state.
Status PutInMetadata(const txn::TableLock& lock, const hudi::MetadataTable& table,
                     const hudi::Instant& instant, std::string_view content);
Status CompleteInMetadata(const txn::TableLock& lock, const hudi::MetadataTable& table,
                          const hudi::Instant& pending, std::string_view record);

// Removes an instant that is no compaction, if there is one, with what it wrote in `files`. It can
// be repeated until it succeeds, and then refreshes the table.
Status Retract(hudi::MetadataTable& table, const std::string& time);

// Compacts the metadata table's partition `files`. These leave `table` refreshed.

// Does nothing unless `least_commits` delta commits are due, and no pending action is in the way.
Status CompactMetadata(const txn::TableLock& lock, hudi::MetadataTable& table, int least_commits);

// Runs a plan whose maker has died. Other partitions that it names are left as they are.
Status FinishMetadataCompaction(const txn::TableLock& lock, hudi::MetadataTable& table,
                                const hudi::Instant& pending);

}  // namespace weir::metadata
