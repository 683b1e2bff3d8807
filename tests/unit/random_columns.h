#pragma once

#include <arrow/api.h>

#include <random>

namespace weir::test {

// The types of a table's values, and some that nest them.
arrow::DataTypeVector FlatTypes();
arrow::DataTypeVector NestedTypes();

// Each call chooses how many values are distinct, how many are null, and how they cluster. The
// result may be a slice.
std::shared_ptr<arrow::Array> RandomColumn(const arrow::Field& field, int64_t rows,
                                           std::mt19937_64& random);

}  // namespace weir::test
