#pragma once

#include "columns/arrays.h"
#include "memory/budget.h"

namespace weir::inline columns {

// The same values in the same memory, which the budget stops counting. What a program keeps of the
// rows that it has read is its own, and must not crowd out Weir's work.
ColumnPtr HandOver(const arrow::ArrayData& column, MemoryBudget& budget);

}  // namespace weir::inline columns
