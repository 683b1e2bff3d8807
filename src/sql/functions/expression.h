#pragma once

#include <functional>
#include <set>

#include "columns/chunk.h"
#include "sql/functions/value.h"

namespace weir::sql {

using TypePtr = std::shared_ptr<arrow::DataType>;
// Each column of a query has a number of its own.
using ColumnId = int;

struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;
using Exprs = std::vector<ExprPtr>;

// An operand of one row stands for that value in every row.
using Kernel = std::function<ColumnPtr(const Chunk& operands, int64_t rows, const TypePtr& type,
                                       arrow::MemoryPool*)>;

// Constants of one type: sorted, and each once.
struct ValueList {
  explicit ValueList(std::vector<Value> given);

  std::vector<Value> values;
  uint64_t hash;
};

// An expression whose names and types are known. Immutable; subexpressions may be shared. Only a
// constant has the type null.
struct Expr {
  enum Kind : uint8_t {
    kColumn,
    kConstant,
    kCall,
    // AND, OR and CASE look at an operand only for the rows that the earlier ones leave open.
    kAnd,
    kOr,
    kCase,  // Conditions and results in turn, and a last result.
  };

  Kind kind = kConstant;
  TypePtr type;
  size_t offset = 0;  // In the SQL.
  ColumnId column = -1;
  ColumnPtr constant;  // One row. Null for the type null.
  std::string name;    // With the types, a call's name decides its kernel.
  Kernel kernel;       // Throws what fails.
  Exprs operands;
  // What "in" looks for, or the one text that all matches of "like" start with.
  std::shared_ptr<const ValueList> list;
  // A literal number's or timestamp's text. Comparisons go by this, which no type has rounded.
  std::string spelling;

  // Seal sets these.
  uint64_t identity = 0;  // A hash of all but the offsets.
  int64_t size = 1;       // With each use of a shared part counted.
  int height = 1;
  bool is_plain_test = false;  // It only compares, so it is quick and no value makes it fail.

  bool is_field() const { return name.starts_with('.'); }
  bool is_true() const {
    return kind == kConstant && !is_null() && ColumnValues(*constant).Exact(0) != 0;
  }
  bool is_null() const {
    return kind == kConstant && (constant == nullptr || constant->GetNullCount() > 0);
  }
};

// Bounds the time and the stack that a walk takes.
constexpr int64_t kMaxExprSize = 200'000;
constexpr int kMaxExprHeight = 1000;
inline bool IsTooLarge(const Expr& expr) {
  return expr.size > kMaxExprSize || expr.height > kMaxExprHeight;
}

ExprPtr Seal(Expr expr);
ExprPtr ColumnExpr(ColumnId column, TypePtr type, size_t offset = 0);
ExprPtr ConstantExpr(ColumnPtr value, size_t offset);
ExprPtr Conjunction(Exprs conditions);
// Adds what the condition joins with AND, but for the constant TRUE.
void AddConjuncts(const ExprPtr& condition, Exprs& conjuncts);

void AddColumnsOf(const Expr& expr, std::set<ColumnId>& columns);

// Puts what `replace` gives, if that is not null, in the place of each outermost such part.
ExprPtr Rewrite(const ExprPtr& expr, const std::function<ExprPtr(const ExprPtr&)>& replace);

// A kernel that calls `body(operands, rows, out)`.
template <typename Body>
Kernel ForAllRows(const Body& body) {
  return [body](const Chunk& operands, int64_t rows, const TypePtr& type, arrow::MemoryPool* pool) {
    std::vector<ColumnValues> values;
    for (const ColumnPtr& operand : operands) values.emplace_back(*operand);
    ColumnWriter out(type, pool, rows);
    body(std::span<const ColumnValues>(values), rows, out);
    return out.Finish();
  };
}

using Operands = std::span<const ColumnValues>;

// A kernel that calls `body(operands, row, out)` for each row. One with a null operand is null.
template <typename Body>
Kernel Strict(const Body& body) {
  return ForAllRows([body](Operands in, int64_t rows, ColumnWriter& out) {
    const bool may_be_null = std::ranges::any_of(in, &ColumnValues::may_have_nulls);
    for (int64_t row = 0; row < rows; ++row) {
      const auto is_null = [row](const ColumnValues& operand) { return operand.IsNull(row); };
      may_be_null&& std::ranges::any_of(in, is_null) ? out.Null() : body(in, row, out);
    }
  });
}

// Ends a kernel with bad input.
[[noreturn]] void Refuse(const std::string& reason);

// SQL's LIKE, with a backslash for its escape character. It throws if the pattern ends with that.
bool IsLike(std::string_view text, std::string_view pattern);

}  // namespace weir::sql
