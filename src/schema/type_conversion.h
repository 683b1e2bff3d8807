#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "base/errors.h"
#include "columns/arrays.h"

namespace weir::schema {

// The type without a dictionary, run ends or an extension, which do not change what the values are.
const arrow::DataType& ValueTypeOf(const arrow::DataType& type);

// Whether it can hold nothing but null, and lists, maps and structs with nothing else in them.
// Libraries give such a type to what has had no value to take one from.
bool IsUntyped(const arrow::DataType& type);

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

// Whether any has a timestamp in milliseconds, at any depth. Only then can RepairUnits be needed.
bool HasMilliseconds(const arrow::FieldVector& fields);

// Hudi before 1.1 could label milliseconds as microseconds. No table goes from the finer unit to
// the coarser in any other way, so this keeps the numbers of a base file or log, as Hudi does, and
// gives them the table's unit. Columns and fields are matched by name.
std::shared_ptr<arrow::RecordBatch> RepairUnits(const arrow::RecordBatch& batch,
                                                const arrow::Schema& table);

}  // namespace weir::schema
