#pragma once

#include <arrow/type_fwd.h>

#include <string_view>

#include "base/errors.h"

namespace weir::input {

// In the metadata of a field that was declared as timestamp(N): that number.
constexpr const char* kDeclaredDigitsKey = "weir.digits";

// From "zip string, fare decimal(9, 2), tags array<string>", or an Avro schema. The names are the
// stored ones.
Result<arrow::FieldVector> ParseDeclaredTypes(std::string_view text);

}  // namespace weir::input
