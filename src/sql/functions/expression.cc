#include "sql/functions/expression.h"

#include "base/hash.h"
#include "columns/row_codec.h"

namespace weir::sql {

ExprPtr Seal(Expr expr) {
  std::string text = expr.name + ' ' + expr.type->ToString();
  AppendVarint(expr.kind, text);
  AppendVarint(expr.column, text);
  if (expr.constant != nullptr) EncodeValue(ColumnValues(*expr.constant), 0, text);
  expr.size = expr.height = 1;
  for (const ExprPtr& operand : expr.operands) {
    AppendVarint(operand->identity, text);
    expr.size = std::min(expr.size + operand->size, kMaxExprSize + 1);
    expr.height = std::max(expr.height, operand->height + 1);
  }
  expr.identity = Hash64(text);
  return std::make_shared<const Expr>(std::move(expr));
}

ExprPtr ColumnExpr(ColumnId column, TypePtr type, size_t offset) {
  return Seal({.kind = Expr::kColumn, .type = std::move(type), .offset = offset, .column = column});
}

ExprPtr ConstantExpr(ColumnPtr value, size_t offset) {
  TypePtr type = value != nullptr ? value->type : arrow::null();
  return Seal({.type = std::move(type), .offset = offset, .constant = std::move(value)});
}

ExprPtr Conjunction(Exprs conditions) {
  if (conditions.size() == 1) return conditions[0];
  return Seal({.kind = Expr::kAnd, .type = arrow::boolean(), .operands = std::move(conditions)});
}

void AddColumnsOf(const Expr& expr, std::set<ColumnId>& columns) {
  if (expr.kind == Expr::kColumn) columns.insert(expr.column);
  for (const ExprPtr& operand : expr.operands) AddColumnsOf(*operand, columns);
}

ExprPtr Rewrite(const ExprPtr& expr, const std::function<ExprPtr(const ExprPtr&)>& replace) {
  if (ExprPtr replacement = replace(expr)) return replacement;
  Exprs operands = expr->operands;
  for (ExprPtr& operand : operands) operand = Rewrite(operand, replace);
  if (operands == expr->operands) return expr;
  Expr copy = *expr;
  copy.operands = std::move(operands);
  return Seal(std::move(copy));
}

void Refuse(const std::string& reason) {
  OrThrow(InvalidInput(reason));
  std::abort();
}

}  // namespace weir::sql
