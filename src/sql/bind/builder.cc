#include "sql/bind/builder.h"

#include "sql/functions/evaluator.h"
#include "sql/functions/functions.h"
#include "sql/parse/tokens.h"

namespace weir::sql {
namespace {

using arrow::Type;

bool IsConstant(const ExprPtr& value) { return value->kind == Expr::kConstant; }
bool IsQuotedText(const ExprPtr& value) {
  return IsConstant(value) && value->type->id() == Type::STRING;
}

}  // namespace

TypePtr CommonType(const TypePtr& left, const TypePtr& right) {
  if (left->id() == Type::NA) return right;
  if (right->id() == Type::NA || left->Equals(*right)) return left;
  if (IsDateOrTimestamp(*left) && IsDateOrTimestamp(*right)) return TimestampType();
  if (arrow::is_time(left->id()) && arrow::is_time(right->id()))
    return arrow::time64(arrow::TimeUnit::MICRO);
  if (!IsNumber(*left) || !IsNumber(*right)) return nullptr;
  for (const TypePtr& real : {arrow::float64(), arrow::float32()}) {
    if (left->id() == real->id() || right->id() == real->id()) return real;
  }
  if (IsWhole(*left) && IsWhole(*right)) return arrow::int64();
  return DecimalType(std::max(WholeDigitsOf(*left), WholeDigitsOf(*right)),
                     std::max(FractionDigitsOf(*left), FractionDigitsOf(*right)));
}

int WholeDigitsOf(const arrow::DataType& type) {
  if (IsWhole(type)) return type.id() == Type::INT32 ? 10 : 19;
  return static_cast<const arrow::DecimalType&>(type).precision() - ScaleOf(type);
}

int FractionDigitsOf(const arrow::DataType& type) {
  return type.id() == Type::DECIMAL128 ? ScaleOf(type) : 0;
}

TypePtr DecimalType(int whole_digits, int fraction_digits) {
  return arrow::decimal128(std::clamp(whole_digits + fraction_digits, 1, kMaxDigits),
                           fraction_digits);
}

void Builder::Fail(std::string_view message) const {
  OrThrow(ErrorAt(sql_, offset_, message));
  std::abort();
}

Result<ExprPtr> Builder::Folded(const Expr& expr) const {
  return Guarded([&]() -> Result<ExprPtr> {
    return ConstantExpr(Evaluator(sql_, {}, 1, pool_).Evaluate(expr), offset_);
  });
}

ExprPtr Builder::Make(Expr expr) const {
  expr.offset = offset_;
  const ExprPtr made = Seal(std::move(expr));
  if (IsTooLarge(*made))
    Fail(Concat("an expression may have ", kMaxExprSize, " parts and nest ", kMaxExprHeight,
                " deep"));
  // What fails may be in a branch that no row takes.
  return std::ranges::all_of(made->operands, IsConstant) ? Folded(*made).ValueOr(made) : made;
}

ExprPtr Builder::Call(std::string name, TypePtr type, Exprs operands, Kernel kernel) const {
  return Make({.kind = Expr::kCall,
               .type = std::move(type),
               .name = std::move(name),
               .kernel = std::move(kernel),
               .operands = std::move(operands)});
}

ExprPtr Builder::Null(const TypePtr& type) const {
  if (type->id() == Type::NA) return ConstantExpr(nullptr, offset_);
  ColumnWriter value(type, pool_);
  value.Null();
  return ConstantExpr(value.Finish(), offset_);
}

ExprPtr Builder::Cast(const ExprPtr& value, const TypePtr& type) const {
  if (value->type->Equals(*type)) return value;
  if (value->is_null()) return Null(type);
  Kernel kernel = CastKernel(value->type, type);
  if (!kernel) Fail(Concat(*value->type, " cannot be converted to ", *type));
  const ExprPtr cast = Builder(sql_, IsQuotedText(value) ? value->offset : offset_, pool_)
                           .Call("cast", type, {value}, std::move(kernel));
  if (IsQuotedText(value) && !IsConstant(cast)) OrThrow(Folded(*cast).status());
  return cast;
}

ExprPtr Builder::Condition(const ExprPtr& value) const {
  if (value->type->id() == Type::BOOL || value->type->id() == Type::NA)
    return Cast(value, arrow::boolean());
  Builder(sql_, value->offset, pool_)
      .Fail(Concat("this is ", *value->type, ", not true or false; compare it with something"));
}

Exprs Builder::Unify(Exprs values) const {
  TypePtr common = arrow::null();
  for (const ExprPtr& value : values) {
    if (IsQuotedText(value)) continue;
    TypePtr wider = CommonType(common, value->type);
    if (wider == nullptr) {
      Fail(Concat(
          *common, " and ", *value->type, " do not go together; CAST one of them",
          std::ranges::any_of(values, IsConstant) ? ", or put a text or a date in quotes" : ""));
    }
    common = std::move(wider);
  }
  if (common->id() == Type::NA && std::ranges::any_of(values, IsQuotedText)) common = arrow::utf8();
  for (ExprPtr& value : values) value = Cast(value, common);
  return values;
}

Exprs Builder::UnifyToCompare(Exprs values) const {
  // A float has 24 bits, and so would equal many whole numbers.
  const bool has_exact = std::ranges::any_of(values, [](const ExprPtr& value) {
    return !IsConstant(value) && IsNumber(*value->type) && !arrow::is_floating(value->type->id());
  });
  for (ExprPtr& value : values) {
    if (has_exact && value->type->id() == Type::FLOAT) value = Cast(value, arrow::float64());
  }
  values = Unify(std::move(values));
  for (ExprPtr& value : values) value = Typed(value);
  if (values[0]->type->num_fields() > 0)
    Fail(Concat(*values[0]->type, " cannot be compared; only IS NULL can test it"));
  return values;
}

ColumnPtr Builder::ColumnOf(const Exprs& values) const {
  Chunk rows;
  std::vector<const arrow::ArrayData*> sources;
  Picks picks(pool_);
  for (const ExprPtr& value : values) {
    picks.Add(sources.size(), 0);
    sources.push_back(rows.emplace_back(Evaluator(sql_, {}, 1, pool_).Evaluate(*value)).get());
  }
  return OrThrow(GatherColumn(sources, picks, pool_));
}

ExprPtr Builder::AsKey(const ExprPtr& value) const {
  if (!arrow::is_floating(value->type->id())) return Typed(value);
  return Call(
      "as key", value->type, {value},
      Strict([](Operands in, int64_t row, ColumnWriter& out) { out.Real(in[0].Real(row) + 0.0); }));
}

}  // namespace weir::sql
