#include <cmath>
#include <format>

#include "sql/functions/functions.h"

namespace weir::sql {
namespace {

bool IsReal(const ExprPtr& value) { return arrow::is_floating(value->type->id()); }

void CheckDivisor(bool is_zero) {
  if (is_zero) Refuse("this divides by zero; NULLIF(divisor, 0) gives null instead");
}

Exprs AsNumbers(const Builder& builder, Exprs operands) {
  for (ExprPtr& operand : operands) {
    if (operand->type->id() == arrow::Type::NA) operand = builder.Null(arrow::int32());
    if (!IsNumber(*operand->type))
      builder.Fail(Concat("this needs a number where it has ", *operand->type, "; CAST it"));
  }
  return operands;
}

// `exact` gets two numbers and the place for the result, and returns whether that has overflowed.
template <typename Exact, typename Real>
ExprPtr Calculate(const Builder& builder, const char* sign, const TypePtr& type, Exprs operands,
                  Exact exact, Real real) {
  if (arrow::is_floating(type->id())) {
    return builder.Call(sign, type, std::move(operands),
                        Strict([real](Operands in, int64_t row, ColumnWriter& out) {
                          out.Real(real(in[0].Real(row), in[1].Real(row)));
                        }));
  }
  return builder.Call(sign, type, std::move(operands),
                      Strict([exact](Operands in, int64_t row, ColumnWriter& out) {
                        Int128 result = 0;
                        if (exact(in[0].Exact(row), in[1].Exact(row), &result)) out.Overflow();
                        out.Exact(result);
                      }));
}

ExprPtr AddOrSubtract(const Builder& builder, Exprs operands, bool adds) {
  if (adds && IsDateOrTimestamp(*operands[1]->type)) std::swap(operands[0], operands[1]);
  if (operands[0]->type->id() == arrow::Type::DATE32) {
    if (!adds && operands[1]->type->id() == arrow::Type::DATE32)
      return Apply(builder, "datediff", std::move(operands));
    return Apply(builder, adds ? "date_add" : "date_sub", std::move(operands));
  }
  operands = builder.Unify(AsNumbers(builder, std::move(operands)));
  TypePtr type = operands[0]->type;
  if (type->id() == arrow::Type::DECIMAL128)
    type = DecimalType(WholeDigitsOf(*type) + 1, FractionDigitsOf(*type));
  if (adds) {
    return Calculate(
        builder, "+", type, operands,
        [](Int128 a, Int128 b, Int128* to) { return __builtin_add_overflow(a, b, to); },
        std::plus());
  }
  return Calculate(
      builder, "-", type, operands,
      [](Int128 a, Int128 b, Int128* to) { return __builtin_sub_overflow(a, b, to); },
      std::minus());
}

ExprPtr Multiply(const Builder& builder, Exprs operands) {
  operands = AsNumbers(builder, std::move(operands));
  const TypePtr left = operands[0]->type;
  const TypePtr right = operands[1]->type;
  TypePtr type;
  if (std::ranges::any_of(operands, IsReal) || (IsWhole(*left) && IsWhole(*right))) {
    operands = builder.Unify(std::move(operands));
    type = operands[0]->type;
  } else {
    const int scale = FractionDigitsOf(*left) + FractionDigitsOf(*right);
    if (scale > kMaxDigits)
      builder.Fail("this product has more than 38 digits after the point; CAST a factor to fewer");
    type = DecimalType(WholeDigitsOf(*left) + WholeDigitsOf(*right), scale);
  }
  return Calculate(
      builder, "*", type, operands,
      [](Int128 a, Int128 b, Int128* to) { return __builtin_mul_overflow(a, b, to); },
      std::multiplies());
}

ExprPtr Remainder(const Builder& builder, Exprs operands) {
  operands = builder.Unify(AsNumbers(builder, std::move(operands)));
  const auto exact = [](Int128 a, Int128 b, Int128* to) {
    CheckDivisor(b == 0);
    *to = a % b;
    return false;
  };
  const auto real = [](double a, double b) {
    CheckDivisor(b == 0);
    return std::fmod(a, b);
  };
  return Calculate(builder, "%", operands[0]->type, operands, exact, real);
}

// Calls a function whose result has its operand's type.
template <typename Change>
ExprPtr Changed(const Builder& builder, const char* name, const Exprs& operands, Change change) {
  const ExprPtr number = AsNumbers(builder, operands)[0];
  return builder.Call(name, number->type, {number},
                      Strict([change](Operands in, int64_t row, ColumnWriter& out) {
                        out.kind() == ValueKind::kReal ? out.Real(change(in[0].Real(row)))
                                                       : out.Exact(change(in[0].Exact(row)));
                      }));
}

ExprPtr Round(const Builder& builder, Exprs operands) {
  const ExprPtr places = operands.size() > 1 ? Expect(builder, operands[1], arrow::int32())
                                             : builder.Constant(Int128{0}, arrow::int32());
  if (places->kind != Expr::kConstant || places->is_null())
    builder.Fail("the number of places must be a constant");
  const auto digits = static_cast<int>(
      std::clamp<Int128>(ColumnValues(*places->constant).Exact(0), -kMaxDigits, kMaxDigits));
  ExprPtr number = AsNumbers(builder, {operands[0]})[0];
  if (IsReal(number)) {
    const double factor = std::pow(10.0, std::abs(digits));
    return builder.Call("round", number->type, {number, places},
                        Strict([=](Operands in, int64_t row, ColumnWriter& out) {
                          const double value = in[0].Real(row);
                          const double rounded = digits < 0 ? std::round(value / factor) * factor
                                                            : std::round(value * factor) / factor;
                          out.Real(std::isfinite(rounded) ? rounded : value);
                        }));
  }
  const int scale = FractionDigitsOf(*number->type);
  if (digits >= scale) return number;
  const TypePtr type = IsWhole(*number->type)
                           ? number->type
                           : DecimalType(WholeDigitsOf(*number->type) + 1, std::max(digits, 0));
  return builder.Call(
      "round", type, {number, places}, Strict([=](Operands in, int64_t row, ColumnWriter& out) {
        const auto rounded =
            Shifted(Shifted(in[0].Exact(row), digits - scale).value_or(0), std::max(-digits, 0));
        if (!rounded) out.Overflow();
        out.Exact(*rounded);
      }));
}

ExprPtr RoundToward(const Builder& builder, const Exprs& operands, bool goes_up) {
  ExprPtr number = AsNumbers(builder, operands)[0];
  if (IsWhole(*number->type)) return number;
  const TypePtr type =
      IsReal(number) ? number->type : DecimalType(WholeDigitsOf(*number->type) + 1, 0);
  const Int128 unit = PowerOfTen(FractionDigitsOf(*number->type));
  return builder.Call(
      goes_up ? "ceil" : "floor", type, {number},
      Strict([=](Operands in, int64_t row, ColumnWriter& out) {
        if (out.kind() == ValueKind::kReal)
          return out.Real(goes_up ? std::ceil(in[0].Real(row)) : std::floor(in[0].Real(row)));
        const Int128 rest = in[0].Exact(row) % unit;
        out.Exact((in[0].Exact(row) / unit) + (goes_up && rest > 0 ? 1 : 0) -
                  (!goes_up && rest < 0 ? 1 : 0));
      }));
}

void DefineOnDoubles(Functions& all) {
  const TypePtr& real = arrow::float64();
  Define(all, "/", {real, real}, real, Strict([](Operands in, int64_t row, ColumnWriter& out) {
           CheckDivisor(in[1].Real(row) == 0);
           out.Real(in[0].Real(row) / in[1].Real(row));
         }));
  Define(all, "power pow", {real, real}, real,
         Strict([](Operands in, int64_t row, ColumnWriter& out) {
           out.Real(std::pow(in[0].Real(row), in[1].Real(row)));
         }));
  Define(all, "sign", {real}, arrow::int32(),
         Strict([](Operands in, int64_t row, ColumnWriter& out) {
           out.Exact(static_cast<int>(in[0].Real(row) > 0) - static_cast<int>(in[0].Real(row) < 0));
         }));
  using Curve = double (*)(double);
  for (const auto& [name, curve, least] :
       {std::tuple<const char*, Curve, double>{"sqrt", std::sqrt, 0.0},
        {"ln", std::log, std::numeric_limits<double>::denorm_min()},
        {"log10", std::log10, std::numeric_limits<double>::denorm_min()},
        {"exp", std::exp, -std::numeric_limits<double>::infinity()}}) {
    Define(all, name, {real}, real,
           Strict([curve, least](Operands in, int64_t row, ColumnWriter& out) {
             if (in[0].Real(row) < least)
               Refuse(Concat("this is not defined for ", std::format("{}", in[0].Real(row)),
                             "; leave such values out with CASE"));
             out.Real(curve(in[0].Real(row)));
           }));
  }
}

}  // namespace

void DefineArithmetic(Functions& all) {
  using Make = const Builder&;
  all["+"] = {2, 2, [](Make b, Exprs in) { return AddOrSubtract(b, std::move(in), true); }};
  all["-"] = {1, 2, [](Make b, Exprs in) {
                return in.size() == 1 ? Changed(b, "negate", in, std::negate())
                                      : AddOrSubtract(b, std::move(in), false);
              }};
  all["*"] = {2, 2, Multiply};
  all["%"] = all["mod"] = {2, 2, Remainder};
  all["abs"] = {1, 1, [](Make b, const Exprs& in) {
                  return Changed(b, "abs", in, [](auto x) { return x <= 0 ? 0 - x : x; });
                }};
  all["round"] = {1, 2, Round};
  all["floor"] = {1, 1, [](Make b, const Exprs& in) { return RoundToward(b, in, false); }};
  all["ceil"] =
      all["ceiling"] = {1, 1, [](Make b, const Exprs& in) { return RoundToward(b, in, true); }};
  DefineOnDoubles(all);
}

}  // namespace weir::sql
