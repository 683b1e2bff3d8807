#pragma once

#include <span>

#include "base/columns.h"
#include "base/errors.h"

namespace weir {

// A binary column whose bytes sort as the rows do by `columns` in turn: ascending, nulls first and
// NaN last.
Result<ColumnPtr> MakeSortKeys(std::span<const ColumnPtr> columns, arrow::MemoryPool* pool);

}  // namespace weir
