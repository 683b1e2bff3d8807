#pragma once

#include <arrow/type_fwd.h>

#include "base/errors.h"

// The types that a table gives to new columns. `depth` is how many types enclose them.
namespace weir::schema {

// In the metadata of a field whose decimal type just fits the values at hand, as a library infers
// it. Hudi cannot widen a decimal, so the column gets all 38 digits, and at least this scale.
constexpr const char* kLeastScaleKey = "weir.least_scale";

Result<std::shared_ptr<arrow::DataType>> StoredType(const arrow::DataType& type, int depth);

// Also checks the fields' names, and leaves out Hudi's meta columns.
Result<arrow::FieldVector> StoredFields(const arrow::FieldVector& input, int depth);

// The stored types of those columns, and of those of their fields, that have a type yet.
Result<arrow::FieldVector> StoredTypedFields(const arrow::FieldVector& input, int depth);

}  // namespace weir::schema
