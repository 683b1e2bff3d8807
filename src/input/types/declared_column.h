#pragma once

#include <arrow/type_fwd.h>

#include "base/errors.h"
#include "columns/arrays.h"

namespace weir::input {

// Gives a column that has a type of its own the `declared` one, and fails rather than round or cut
// a value. The message does not say in which row. `stored` is the table's type for the column, or
// null: a field that the table has and the column lacks stays missing, and does not become null.
Result<ColumnPtr> ToDeclaredType(const ColumnPtr& column,
                                 const std::shared_ptr<arrow::DataType>& declared,
                                 const arrow::DataType* stored, arrow::MemoryPool* pool);

}  // namespace weir::input
