#pragma once

#include <arrow/type_fwd.h>

#include <string_view>

#include "base/errors.h"

// The one grammar of types, for CAST and for the schemas that users declare.
namespace weir::sql {

// In the metadata of a field whose type was written as timestamp(N): that number.
constexpr const char* kDeclaredDigitsKey = "weir.digits";

// A field of the type that `text` names, such as "decimal(9, 2)" or "array<string>".
Result<std::shared_ptr<arrow::Field>> ParseType(const std::string& name, std::string_view text,
                                                int depth = 0);

// From "zip string, fare decimal(9, 2)". The names are the stored ones.
Result<arrow::FieldVector> ParseNamesAndTypes(std::string_view text, int depth = 0);

}  // namespace weir::sql
