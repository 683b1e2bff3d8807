#pragma once

#include <arrow/type_fwd.h>
#include <arrow/util/decimal.h>

#include <optional>
#include <span>
#include <string>
#include <variant>

#include "columns/arrays.h"
#include "sql/parse/parser.h"

namespace weir::sql {

// A value of a column whose type is known. Booleans, integers, dates, times and decimals are whole
// numbers of the column's unit. Only values of one column are compared.
using Value = std::variant<arrow::Decimal128, double, std::string>;

// SQL's order, in which NaN is above all else and equals itself. Text goes by its bytes.
bool Less(const Value& left, const Value& right);
bool IsNan(const Value& value);

// Whether a column of this type has Values.
bool IsComparable(const arrow::DataType& type);

// Where a literal lies among the values that a column can hold.
struct Fit {
  std::optional<Value> floor;  // The greatest that is not above it.
  bool is_exact = false;
};

// A string stands for whatever the column has. Fails if the literal is of another kind.
Result<Fit> FitLiteral(Syntax::Kind kind, std::string_view text, const arrow::DataType& type);

Result<ColumnPtr> ToColumn(std::span<const Value> values,
                           const std::shared_ptr<arrow::DataType>& type, arrow::MemoryPool* pool);

}  // namespace weir::sql
