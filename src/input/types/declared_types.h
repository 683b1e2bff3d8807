#pragma once

#include "sql/parse/type_names.h"

namespace weir::input {

using sql::kDeclaredDigitsKey;

// From "zip string, fare decimal(9, 2), tags array<string>", or an Avro schema. The names are the
// stored ones.
Result<arrow::FieldVector> ParseDeclaredTypes(std::string_view text);

}  // namespace weir::input
