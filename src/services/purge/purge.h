#pragma once

#include "scan/snapshot.h"
#include "txn/job.h"

namespace weir::services {

// Gives a job on the table at a path or URI, which need not exist.
using JobOpener = std::function<Result<txn::Job>(const std::string& path)>;

// Leaves no file that holds a row which was deleted before the call, or its key, or says what is in
// the way. It only reads the table's views, through `open`.
Result<ServiceResult> Purge(txn::Job& job, bool dry_run, const JobOpener& open);

// The partition folders that have no row left, if their names are made of a key column: each then
// spells a deleted key, or a part of one. A group with logs counts as having rows.
Result<std::set<std::string>> FindFoldersOfDeletedKeys(const Context& context,
                                                       const scan::Snapshot& snapshot);

// Leaves no key or row in the ledgers of the table's ingests, but for those that a savepoint needs,
// whose instants it returns. What is remembered of each key goes on under its hash, which takes a
// commit without rows. It counts the files that it deletes in `result`.
Result<std::set<std::string>> PurgeLedgers(txn::Job& job, bool dry_run, ServiceResult& result);

// What keeps a purge from vouching for a view: its own state, or the rows that it has of a table.

// A refresh adds runs that cancel a deleted value. Only a rebuild is sure to leave it in no file.
Result<bool> MayHaveOldState(const txn::Job& job, const scan::Snapshot& view);

// One for each view of the table that may hold a row which the table no longer has. `is_purged`
// says whether a purge of a view would have nothing to delete, and no obstacle. It changes no view.
Result<std::vector<std::string>> FindViewObstacles(
    const txn::Job& job, const scan::Snapshot& table, const JobOpener& open,
    const std::function<Result<bool>(txn::Job&)>& is_purged);

}  // namespace weir::services
