#pragma once

#include <arrow/type_fwd.h>

#include "base/columns.h"
#include "base/errors.h"

namespace weir {

// Gives a column of users' input the type of `field`. Fails rather than lose or change a value, and
// checks what Arrow leaves unchecked: UTF-8, decimal digits and required values. The message says
// what is wrong but not in which row.
Result<ColumnPtr> ConvertInput(const ColumnPtr& column, const arrow::Field& field,
                               arrow::MemoryPool* pool);

// Gives rows from one of the table's own files the columns of `schema`, matched by name. The file
// may be older than the schema: a column that it lacks is null, and a narrower one is widened.
Result<std::shared_ptr<arrow::RecordBatch>> ConvertStored(
    const arrow::RecordBatch& batch, const std::shared_ptr<arrow::Schema>& schema,
    arrow::MemoryPool* pool);

}  // namespace weir
