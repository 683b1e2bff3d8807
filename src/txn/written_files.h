#pragma once

#include <set>

#include "hudi/timeline/undo_records.h"
#include "scan/snapshot.h"

// Finds and deletes the data files of writes that are to be undone.
namespace weir::txn {

// The files that the markers of an instant name, in either of Hudi's forms. Some may not exist.
Result<hudi::FilesByPartition> FindMarkedFiles(const Context& context,
                                               const scan::Snapshot& snapshot,
                                               const std::string& instant);

// Finds them by listing the whole table. Adds their sizes to `bytes`, if that is given.
Result<hudi::UndoneFiles> FindFilesOf(const Context& context, const scan::Snapshot& snapshot,
                                      const std::set<std::string>& instants,
                                      int64_t* bytes = nullptr);

// Deletes the files, or empties those logs that Hudi may have seen. It ignores a request to stop.
Status DeleteUncommitted(Storage& storage, const hudi::TableConfig& config,
                         std::vector<std::string> paths);

}  // namespace weir::txn
