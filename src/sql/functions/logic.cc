// Logic, and the functions that choose among their operands.

#include "columns/row_codec.h"
#include "sql/functions/bits.h"
#include "sql/functions/functions.h"

namespace weir::sql {
namespace {

ExprPtr Connect(const Builder& builder, Expr::Kind kind, Exprs operands) {
  for (ExprPtr& operand : operands) operand = builder.Condition(operand);
  return builder.Make({.kind = kind, .type = arrow::boolean(), .operands = std::move(operands)});
}

ExprPtr CaseWhen(const Builder& builder, Exprs operands) {
  const auto is_result = [&](size_t i) { return i % 2 == 1 || i + 1 == operands.size(); };
  Exprs results;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (is_result(i)) results.push_back(operands[i]);
  }
  results = builder.Unify(std::move(results));
  if (results[0]->type->id() == arrow::Type::NA) return results[0];
  for (size_t i = 0; i < operands.size(); ++i)
    operands[i] = is_result(i) ? results[i / 2] : builder.Condition(operands[i]);
  return builder.Make(
      {.kind = Expr::kCase, .type = results[0]->type, .operands = std::move(operands)});
}

ExprPtr CaseOf(const Builder& builder, Exprs operands) {
  for (size_t i = 1; i + 1 < operands.size(); i += 2)
    operands[i] = Apply(builder, "=", {operands[0], operands[i]});
  operands.erase(operands.begin());
  return CaseWhen(builder, std::move(operands));
}

ExprPtr Negated(const Builder& builder, const ExprPtr& condition) {
  if (condition->name == "not") return condition->operands[0];
  return builder.Call("not", arrow::boolean(), {builder.Condition(condition)},
                      [](const Chunk& in, int64_t rows, const TypePtr&, arrow::MemoryPool* pool) {
                        return Bits::SetIn(*in[0], rows, pool)
                            .Flip()
                            .AsFlags(Bits::ValidIn(*in[0], rows, pool), rows);
                      });
}

ExprPtr IsNull(const Builder& builder, const ExprPtr& value) {
  return builder.Call(
      "is null", arrow::boolean(), {builder.Typed(value)},
      [](const Chunk& in, int64_t rows, const TypePtr&, arrow::MemoryPool* pool) {
        return Bits::ValidIn(*in[0], rows, pool).Flip().AsFlags({true, rows, pool}, rows);
      });
}

ExprPtr Coalesce(const Builder& builder, const Exprs& operands) {
  Exprs branches;
  for (const ExprPtr& operand : operands)
    branches.insert(branches.end(), {Negated(builder, IsNull(builder, operand)), operand});
  branches.erase(branches.end() - 2);
  return CaseWhen(builder, std::move(branches));
}

ExprPtr IsNotDistinct(const Builder& builder, const Exprs& operands) {
  const ExprPtr both_null =
      Connect(builder, Expr::kAnd, {IsNull(builder, operands[0]), IsNull(builder, operands[1])});
  return Coalesce(builder, {Apply(builder, "=", operands), both_null});
}

// The greatest or least of the operands that are not null.
ExprPtr Extreme(const Builder& builder, Exprs operands, bool is_greatest) {
  operands = builder.UnifyToCompare(std::move(operands));
  const auto kernel = [is_greatest](Operands in, int64_t rows, ColumnWriter& out) {
    std::string best;
    std::string other;
    for (int64_t row = 0; row < rows; ++row) {
      best.clear();
      for (const ColumnValues& operand : in) {
        if (operand.IsNull(row)) continue;
        other.clear();
        EncodeValue(operand, row, other);
        if (best.empty() || (other > best) == is_greatest) best.swap(other);
      }
      ByteCursor bytes(best);
      best.empty() ? out.Null() : DecodeValue(bytes, out);
    }
  };
  return builder.Call(is_greatest ? "greatest" : "least", operands[0]->type, operands,
                      ForAllRows(kernel));
}

}  // namespace

void DefineLogic(Functions& all) {
  using Make = const Builder&;
  all["is not distinct from"] = {2, 2, IsNotDistinct};
  all["is null"] = {1, 1, [](Make b, const Exprs& in) { return IsNull(b, in[0]); }};
  all["not"] = {1, 1, [](Make b, const Exprs& in) { return Negated(b, in[0]); }};
  all["and"] = {2, kAnyNumber,
                [](Make b, Exprs in) { return Connect(b, Expr::kAnd, std::move(in)); }};
  all["or"] = {2, kAnyNumber,
               [](Make b, Exprs in) { return Connect(b, Expr::kOr, std::move(in)); }};
  all["case when"] = {3, kAnyNumber, CaseWhen};
  all["case of"] = {4, kAnyNumber, CaseOf};
  all["if"] = {3, 3, CaseWhen};
  all["coalesce"] = {1, kAnyNumber, Coalesce};
  all["ifnull"] = all["nvl"] = {2, 2, Coalesce};
  all["nullif"] = {2, 2, [](Make b, const Exprs& in) {
                     return CaseWhen(b, {Apply(b, "=", in), b.Null(in[0]->type), in[0]});
                   }};
  all["greatest"] = {1, kAnyNumber,
                     [](Make b, Exprs in) { return Extreme(b, std::move(in), true); }};
  all["least"] = {1, kAnyNumber, [](Make b, Exprs in) { return Extreme(b, std::move(in), false); }};
}

}  // namespace weir::sql
