#pragma once

#include "expr/predicate.h"
#include "scan/file_slices.h"

// A snapshot's slices as Hudi's metadata table has them, by partition and file id.
namespace weir {

// As Spark finds them: only in the partitions that it names among all.
Result<std::vector<FileSlice>> SlicesInMetadata(const Context& context, const Snapshot& snapshot);

// For a read. Empty if a listing of storage would take fewer requests, or is the safer way: a
// metadata table that is missing, behind or damaged fails no read.
std::optional<std::vector<FileSlice>> PlanFromMetadata(const Context& context,
                                                       const Snapshot& snapshot,
                                                       const expr::Predicate& filter);

}  // namespace weir
