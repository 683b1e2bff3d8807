#pragma once

#include "sql/bind/builder.h"

// What a statement stores in a column. Bad SQL is thrown.
namespace weir::sql {

// Converts the value as CAST does. With `is_exact`, a number or a time that would lose digits fails
// instead. A nested value is left for the write to convert, as are a time's unit and zone.
ExprPtr Assigned(const Builder& builder, const ExprPtr& value, const arrow::Field& column,
                 bool is_exact);

// The struct, with another value in the field that the names lead to. A null struct counts as one
// whose fields are all null.
ExprPtr WithField(const Builder& builder, const ExprPtr& whole, std::span<const std::string> names,
                  const ExprPtr& value);

}  // namespace weir::sql
