#pragma once

#include <map>

#include "sql/bind/builder.h"
#include "sql/functions/expression.h"

// SQL's operators and scalar functions. docs/reference/sql.md lists them.
namespace weir::sql {

struct Function {
  size_t least_operands;
  size_t most_operands;
  std::function<ExprPtr(const Builder&, Exprs)> make;
};
using Functions = std::map<std::string, Function, std::less<>>;

constexpr size_t kAnyNumber = SIZE_MAX;

// Fails if there is no such function, or it does not take these operands.
ExprPtr Apply(const Builder& builder, std::string_view name, Exprs operands);

// `time` plus a number of some unit, such as days.
ExprPtr AddInterval(const Builder& builder, const ExprPtr& time, const ExprPtr& count,
                    std::string_view unit);

// The rest is for the files that define functions.

// Converts an operand to `type` where nothing is lost or a text in quotes stands for it.
ExprPtr Expect(const Builder& builder, const ExprPtr& operand, const TypePtr& type);

// Defines a function with fixed types, under each of the names, which have spaces between them. The
// last `optional` operands may be left out.
void Define(Functions& all, std::string_view names, const arrow::DataTypeVector& operands,
            const TypePtr& result, const Kernel& kernel, size_t optional = 0);

void DefineComparisons(Functions& all);
void DefineLogic(Functions& all);
void DefineArithmetic(Functions& all);
void DefineTextFunctions(Functions& all);
void DefineTimeFunctions(Functions& all);

// Empty if there is no such conversion.
Kernel CastKernel(const TypePtr& from, const TypePtr& to);

// The least type for a number's text: int, bigint, decimal or double.
TypePtr TypeOfNumber(std::string_view text);

// Gives `value` `shift` more digits after the point. Halves round away from 0. Empty on overflow.
std::optional<Int128> Shifted(Int128 value, int shift);

double ToDouble(Int128 value, int fraction_digits);

}  // namespace weir::sql
