#pragma once

#include <optional>
#include <span>
#include <string>
#include <variant>

#include "columns/column_values.h"

// Single values, and the texts that stand for them.
namespace weir::sql {

// A value of a column whose type is known. Booleans, integers, dates, times and decimals are whole
// numbers of the column's unit. Only values of one type are compared.
using Value = std::variant<Int128, double, std::string>;

// SQL's order, in which NaN is above all else and equals itself. Text goes by its bytes.
bool Less(const Value& left, const Value& right);
bool IsNan(const Value& value);

Value FirstValueOf(const arrow::ArrayData& column);
// Throws if a value is out of the type's range.
ColumnPtr ToColumn(std::span<const Value> values, const std::shared_ptr<arrow::DataType>& type,
                   arrow::MemoryPool* pool);

constexpr int kMaxDigits = 38;

// digits * 10^-scale. A time is its seconds since 1970.
struct Number {
  Int128 digits = 0;
  int scale = 0;
};

// How many digits after the point a Number has that counts in the type's unit.
int UnitScale(const arrow::DataType& type);
std::optional<Number> ParseExact(std::string_view text);
// Without a zone it is UTC. The scale is 7: the last digit is 1 if the text goes beyond
// microseconds.
std::optional<Number> ParseTime(std::string_view text);

// Where a constant lies among the values that a column can hold.
struct Fit {
  std::optional<Value> floor;  // The greatest that is not above the constant.
  bool is_exact = false;
};

Fit FitExact(const Number& number, const arrow::DataType& type);
// Empty if the text does not spell a value of that kind.
std::optional<Fit> FitText(std::string_view text, const arrow::DataType& type);

}  // namespace weir::sql
