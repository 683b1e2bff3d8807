#pragma once

#include <arrow/type_fwd.h>

#include "base/errors.h"

// The types that a table gives to new columns. `depth` is how many types enclose them.
namespace weir {

Result<std::shared_ptr<arrow::DataType>> StoredType(const arrow::DataType& type, int depth);

// It checks their names too, and leaves out Hudi's meta columns.
Result<arrow::FieldVector> StoredFields(const arrow::FieldVector& input, int depth);

}  // namespace weir
