// Comparisons, and the functions that choose among their operands.

#include <cmath>

#include "columns/row_codec.h"
#include "sql/functions/functions.h"

namespace weir::sql {
namespace {

// NaN is above all else, and equals itself.
bool IsBelow(double left, double right) {
  return std::isnan(right) ? !std::isnan(left) : left < right;
}

Kernel EqualityOf(ValueKind kind) {
  if (kind == ValueKind::kExact) {
    return Strict([](Operands in, int64_t row, ColumnWriter& out) {
      out.Flag(in[0].Exact(row) == in[1].Exact(row));
    });
  }
  if (kind == ValueKind::kText) {
    return Strict([](Operands in, int64_t row, ColumnWriter& out) {
      out.Flag(in[0].Text(row) == in[1].Text(row));
    });
  }
  return Strict([](Operands in, int64_t row, ColumnWriter& out) {
    out.Flag(!IsBelow(in[0].Real(row), in[1].Real(row)) &&
             !IsBelow(in[1].Real(row), in[0].Real(row)));
  });
}

Kernel OrderOf(ValueKind kind) {
  if (kind == ValueKind::kExact) {
    return Strict([](Operands in, int64_t row, ColumnWriter& out) {
      out.Flag(in[0].Exact(row) < in[1].Exact(row));
    });
  }
  if (kind == ValueKind::kText) {
    return Strict([](Operands in, int64_t row, ColumnWriter& out) {
      out.Flag(in[0].Text(row) < in[1].Text(row));
    });
  }
  return Strict([](Operands in, int64_t row, ColumnWriter& out) {
    out.Flag(IsBelow(in[0].Real(row), in[1].Real(row)));
  });
}

ExprPtr Compare(const Builder& builder, const char* sign, Exprs operands,
                Kernel (*kernel_of)(ValueKind)) {
  operands = builder.UnifyToCompare(std::move(operands));
  Kernel kernel = kernel_of(ValueKindOf(*operands[0]->type));
  return builder.Call(sign, arrow::boolean(), std::move(operands), std::move(kernel));
}

ExprPtr Connect(const Builder& builder, Expr::Kind kind, Exprs operands) {
  for (ExprPtr& operand : operands) operand = builder.Condition(operand);
  return builder.Make({.kind = kind, .type = arrow::boolean(), .operands = std::move(operands)});
}

ExprPtr IsAmong(const Builder& builder, Exprs operands) {
  if (operands.size() == 2) return Apply(builder, "=", std::move(operands));
  operands = builder.UnifyToCompare(std::move(operands));
  const auto items = std::span(operands).subspan(1);
  const auto is_plain = [](const ExprPtr& item) {
    return item->kind == Expr::kConstant && !item->is_null() &&
           !arrow::is_floating(item->type->id());
  };
  if (!std::ranges::all_of(items, is_plain)) {
    Exprs tests;
    for (const ExprPtr& item : items) tests.push_back(Apply(builder, "=", {operands[0], item}));
    return Connect(builder, Expr::kOr, std::move(tests));
  }
  const auto set = std::make_shared<std::vector<std::string>>();
  for (const ExprPtr& item : items)
    EncodeValue(ColumnValues(*item->constant), 0, set->emplace_back());
  std::ranges::sort(*set);
  return builder.Call("in", arrow::boolean(), std::move(operands),
                      ForAllRows([set](Operands in, int64_t rows, ColumnWriter& out) {
                        std::string bytes;
                        for (int64_t row = 0; row < rows; ++row) {
                          bytes.clear();
                          EncodeValue(in[0], row, bytes);
                          in[0].IsNull(row) ? out.Null()
                                            : out.Flag(std::ranges::binary_search(*set, bytes));
                        }
                      }));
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

ExprPtr Negated(const Builder& builder, ExprPtr condition) {
  return Apply(builder, "not", {std::move(condition)});
}
ExprPtr IsNull(const Builder& builder, ExprPtr value) {
  return Apply(builder, "is null", {std::move(value)});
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

// Nulls are left out.
ExprPtr Extreme(const Builder& builder, Exprs operands, bool is_greatest) {
  operands = builder.UnifyToCompare(builder.Unify(std::move(operands)));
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
  all["="] = {2, 2, [](Make b, Exprs in) { return Compare(b, "=", std::move(in), EqualityOf); }};
  all["<"] = {2, 2, [](Make b, Exprs in) { return Compare(b, "<", std::move(in), OrderOf); }};
  all["in"] = {2, kAnyNumber, IsAmong};
  all["between"] = {
      3, 3, [](Make b, const Exprs& in) {
        return Negated(b, Connect(b, Expr::kOr,
                                  {Apply(b, "<", {in[0], in[1]}), Apply(b, "<", {in[2], in[0]})}));
      }};
  all["is not distinct from"] = {2, 2, IsNotDistinct};
  all["is null"] = {1, 1, [](Make b, const Exprs& in) {
                      return b.Call("is null", arrow::boolean(), {b.Typed(in[0])},
                                    ForAllRows([](Operands value, int64_t rows, ColumnWriter& out) {
                                      for (int64_t row = 0; row < rows; ++row)
                                        out.Flag(value[0].IsNull(row));
                                    }));
                    }};
  all["not"] = {1, 1, [](Make b, const Exprs& in) {
                  return b.Call("not", arrow::boolean(), {b.Condition(in[0])},
                                Strict([](Operands value, int64_t row, ColumnWriter& out) {
                                  out.Flag(value[0].Exact(row) == 0);
                                }));
                }};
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
