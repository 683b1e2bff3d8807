#include "sql/functions/expression.h"

#include "base/hash.h"
#include "columns/row_codec.h"

namespace weir::sql {

ValueList::ValueList(std::vector<Value> given) : values(std::move(given)) {
  std::ranges::sort(values, Less);
  values.erase(std::ranges::unique(values, std::not_fn(Less)).begin(), values.end());
  std::string bytes;
  for (const Value& value : values) {
    if (const auto* exact = std::get_if<Int128>(&value)) EncodeExact(*exact, bytes);
    if (const auto* real = std::get_if<double>(&value)) EncodeReal(*real, bytes);
    if (const auto* text = std::get_if<std::string>(&value)) AppendVarint(Hash64(*text), bytes);
  }
  hash = Hash64(bytes);
}

ExprPtr Seal(Expr expr) {
  std::string text = expr.name + ' ' + expr.type->ToString();
  AppendVarint(expr.kind, text);
  AppendVarint(expr.column, text);
  if (expr.constant != nullptr) EncodeValue(ColumnValues(*expr.constant), 0, text);
  if (expr.list != nullptr) AppendVarint(expr.list->hash, text);
  expr.size = expr.height = 1;
  constexpr std::array<std::string_view, 6> kTests = {"", "=", "<", "in", "is null", "not"};
  expr.is_plain_test =
      expr.kind != Expr::kCase && (expr.is_field() || std::ranges::count(kTests, expr.name) > 0);
  for (const ExprPtr& operand : expr.operands) {
    AppendVarint(operand->identity, text);
    expr.is_plain_test &= operand->is_plain_test;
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

void AddConjuncts(const ExprPtr& condition, Exprs& conjuncts) {
  if (condition->kind == Expr::kAnd) {
    for (const ExprPtr& operand : condition->operands) AddConjuncts(operand, conjuncts);
  } else if (!condition->is_true()) {
    conjuncts.push_back(condition);
  }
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
