#pragma once

#include "columns/chunk.h"

namespace weir::inline columns {

// What the rows from `begin` up to `end` take as a table's column, leaving out bitmaps. The array
// may have any type that input can: a dictionary counts as its values, and null as a number.
int64_t RangeBytes(const arrow::ArraySpan& array, int64_t begin, int64_t end);

// What a row takes even if all of its values are null.
int64_t LeastRowBytes(const arrow::FieldVector& fields);

// What each row of the chunk takes, as uint32 and counted as RangeBytes does. An array that stands
// in several positions has its text counted once.
Result<ColumnPtr> RowBytes(const Chunk& chunk, arrow::MemoryPool* pool);

}  // namespace weir::inline columns
