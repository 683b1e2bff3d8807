#pragma once

#include "expr/predicate.h"
#include "scan/file_slices.h"

namespace weir {

// The slices of the partitions in which a row may pass `filter`, by partition and file id. Other
// partitions are not listed.
Result<std::vector<FileSlice>> ListTable(const Context& context, const Snapshot& snapshot,
                                         const expr::Predicate& filter = {});

// The files of just these groups, from one listing of each of their partitions. A group whose files
// are all gone has none.
Result<GroupFiles> ListChosenGroups(const Context& context, const std::set<FileGroupId>& groups);

}  // namespace weir
