#pragma once

#include <vector>

#include "hudi/row_versions.h"

namespace weir::hudi {

// A version's shape is the number of a list that says which payload columns it has.
using Shapes = std::vector<std::vector<bool>>;
// The two shapes that have every column.
constexpr size_t kBaseRowShape = 0;
constexpr size_t kWholeRecordShape = 1;

// Gives the live rows as versions. The input has its shapes as a last, int32 column. It is sorted
// by key, and has all versions of each: the log records in order, and then the base rows.
//
// As in Hudi, of two log records the winner gives the columns that it has and the loser the rest.
// What comes of all of them then meets the base row in the same way.
Result<Chunk> FoldPartialUpdates(const Chunk& versions, const Shapes& shapes, MergeRule rule,
                                 arrow::MemoryPool* pool);

}  // namespace weir::hudi
