#pragma once

#include <set>

#include "format/undo_records.h"
#include "scan/snapshot.h"

// Finds and deletes the data files of writes that are to be undone.
namespace weir {

// Those that the markers of an instant name, in either of Hudi's forms. Some may not exist.
Result<FilesByPartition> FindMarkedFiles(const Context& context, const Snapshot& snapshot,
                                         const std::string& instant);

// From a listing of the whole table. Adds their sizes to `bytes`, if that is given.
Result<UndoneFiles> FindFilesOf(const Context& context, const Snapshot& snapshot,
                                const std::set<std::string>& instants, int64_t* bytes = nullptr);

// It does not look for a request to stop.
Status DeleteUncommitted(Storage& storage, const TableConfig& config,
                         std::vector<std::string> paths);

}  // namespace weir
