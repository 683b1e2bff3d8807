#pragma once

#include "sql/functions/expression.h"

namespace weir::sql {

inline TypePtr TimestampType() { return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"); }
inline bool IsWhole(const arrow::DataType& type) { return arrow::is_integer(type.id()); }
inline bool IsExactNumber(const arrow::DataType& type) {
  return IsWhole(type) || type.id() == arrow::Type::DECIMAL128;
}
inline bool IsNumber(const arrow::DataType& type) {
  return IsExactNumber(type) || arrow::is_floating(type.id());
}
inline bool IsDateOrTimestamp(const arrow::DataType& type) {
  return type.id() == arrow::Type::DATE32 || type.id() == arrow::Type::TIMESTAMP;
}

// The least type that holds the values of both. Null if there is none.
TypePtr CommonType(const TypePtr& left, const TypePtr& right);

// How many digits an exact number can have before the point, and has after it.
int WholeDigitsOf(const arrow::DataType& type);
int FractionDigitsOf(const arrow::DataType& type);
// Has as many of the whole digits as fit.
TypePtr DecimalType(int whole_digits, int fraction_digits);

// Makes expressions for one place in the SQL, which must outlive it. Bad SQL is thrown.
class Builder {
 public:
  Builder(std::string_view sql, size_t offset, arrow::MemoryPool* pool)
      : sql_(sql), offset_(offset), pool_(pool) {}

  [[noreturn]] void Fail(std::string_view message) const;

  // Works it out at once if it has no column and does not fail.
  ExprPtr Make(Expr expr) const;
  ExprPtr Call(std::string name, TypePtr type, Exprs operands, Kernel kernel) const;

  ExprPtr Null(const TypePtr& type) const;
  ExprPtr Constant(const Value& value, const TypePtr& type) const {
    return ConstantExpr(ToColumn({&value, 1}, type, pool_), offset_);
  }
  ExprPtr Text(std::string text) const { return Constant(std::move(text), arrow::utf8()); }

  ExprPtr Cast(const ExprPtr& value, const TypePtr& type) const;
  // A bare NULL becomes a string.
  ExprPtr Typed(const ExprPtr& value) const {
    return value->type->id() == arrow::Type::NA ? Null(arrow::utf8()) : value;
  }
  ExprPtr Condition(const ExprPtr& value) const;

  // Converts the values to one type that can hold them all. A text in quotes stands for whatever
  // the others are.
  Exprs Unify(Exprs values) const;
  // As Unify, but fails for a type that has no order.
  Exprs UnifyToCompare(Exprs values) const;

  // Values that compare equal then have the same bytes: -0 is 0.
  ExprPtr AsKey(const ExprPtr& value) const;
  // A row for each of the values, which have one type and use no column.
  ColumnPtr ColumnOf(const Exprs& values) const;

 private:
  Result<ExprPtr> Folded(const Expr& expr) const;

  std::string_view sql_;
  size_t offset_;
  arrow::MemoryPool* pool_;
};

}  // namespace weir::sql
