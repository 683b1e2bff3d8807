#pragma once

#include "hudi/metadata/metadata_table.h"
#include "txn/table_lock.h"

// Keeps Hudi's metadata table, if the table has one, fit for use.
namespace weir::metadata {

Status CheckNoIndexIsBeingBuilt(const hudi::TableConfig& config, const hudi::Timeline& timeline);

// Calls `change`, if given, once the metadata table has nothing left but `files`: statistics, which
// a change would make wrong, are unlisted first, and what dead writers have left is put right.
Status ChangeMetadata(const txn::TableLock& lock, const hudi::TableConfig& config,
                      const hudi::Timeline& timeline,
                      const std::function<Status(hudi::MetadataTable&)>& change = nullptr);

// Deletes the folders of all its partitions but `files`.
Status DeleteIndexFolders(const txn::TableLock& lock);

// Compacts, cleans and archives it, as far as that is due. Must come before an action takes its
// instant, which is when Hudi does it too.
Status MaintainMetadata(const txn::TableLock& lock, const hudi::TableConfig& config,
                        const hudi::Timeline& timeline);

// The earliest instant that the table's archival must leave, since Hudi skips a log of the metadata
// table once its action is archived. It first compacts those of actions before `wanted`, if it can.
Result<std::string> ArchivableBefore(const txn::TableLock& lock, const hudi::TableConfig& config,
                                     const hudi::Timeline& timeline, const std::string& wanted);

}  // namespace weir::metadata
