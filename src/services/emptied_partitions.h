#pragma once

#include "scan/snapshot.h"

namespace weir {

// The partition folders that have no row left, if their names are made of a key column: each then
// spells a deleted key, or a part of one. A group with logs counts as having rows.
Result<std::set<std::string>> FindFoldersOfDeletedKeys(const Context& context,
                                                       const Snapshot& snapshot);

}  // namespace weir
