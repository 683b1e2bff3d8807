#pragma once

#include "columns/arrays.h"
#include "memory/budget.h"

namespace weir::inline columns {

// Wraps `column`, without a copy, so that the budget stops counting it. What a program keeps of the
// rows that it has read is its own, and must not crowd out Weir's work.
ColumnPtr HandOver(const arrow::ArrayData& column, MemoryBudget& budget);

}  // namespace weir::inline columns
