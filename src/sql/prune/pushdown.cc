#include "sql/prune/pushdown.h"

namespace weir::sql {
namespace {

Predicate Opposite(Predicate operand) {
  return {.kind = Predicate::kNot, .operands = {std::move(operand)}};
}

std::optional<Value> ValueOf(const Expr& constant) {
  if (constant.kind != Expr::kConstant || constant.is_null()) return std::nullopt;
  const ColumnValues column(*constant.constant);
  if (column.kind() == ValueKind::kText) return std::string(column.Text(0));
  if (column.kind() == ValueKind::kReal)
    return IsNan(column.Real(0)) ? std::nullopt : std::optional<Value>(column.Real(0));
  return arrow::Decimal128(static_cast<int64_t>(column.Exact(0) >> 64),
                           static_cast<uint64_t>(column.Exact(0)));
}

std::optional<Predicate> ToComparison(const Expr& call, const Plan& scan) {
  const bool is_first = call.operands[0]->kind == Expr::kColumn;
  const Expr& tested = *call.operands[is_first ? 0 : call.operands.size() - 1];
  if (tested.kind != Expr::kColumn) return std::nullopt;
  const ColumnRef column{scan.column_names.at(tested.column), tested.type};
  if (call.name == "is null") return Predicate{Predicate::kIsNull, {column}};
  if (call.name != "=" && call.name != "<" && call.name != "in") return std::nullopt;
  std::vector<Value> values;
  for (size_t i = 0; i + 1 < call.operands.size(); ++i) {
    std::optional<Value> value = ValueOf(*call.operands[is_first ? i + 1 : i]);
    if (!value) return std::nullopt;
    values.push_back(std::move(*value));
  }
  if (call.name != "<") return Predicate::In(column, std::move(values));
  return is_first ? Predicate{Predicate::kLess, {column}, values}
                  : Opposite({Predicate::kAtMost, {column}, values});
}

}  // namespace

std::optional<Predicate> ToPredicate(const Expr& condition, const Plan& scan) {
  if (condition.kind == Expr::kColumn) {
    return Predicate::In({scan.column_names.at(condition.column), condition.type},
                         {arrow::Decimal128(1)});
  }
  const bool is_negation = condition.name == "not";
  if (condition.kind == Expr::kCall && !is_negation) return ToComparison(condition, scan);
  if (!is_negation && condition.kind != Expr::kAnd && condition.kind != Expr::kOr)
    return std::nullopt;
  Predicate whole{is_negation                    ? Predicate::kNot
                  : condition.kind == Expr::kAnd ? Predicate::kAnd
                                                 : Predicate::kOr};
  for (const ExprPtr& operand : condition.operands) {
    std::optional<Predicate> part = ToPredicate(*operand, scan);
    if (!part) return std::nullopt;
    whole.operands.push_back(std::move(*part));
  }
  return whole;
}

}  // namespace weir::sql
