#pragma once

#include "sql/functions/expression.h"

namespace weir::sql {

// Empty if there is no such conversion.
Kernel CastKernel(const TypePtr& from, const TypePtr& to);

// The least type for a number's text: int, bigint, decimal or double.
TypePtr TypeOfNumber(std::string_view text);

// Gives `value` `shift` more digits after the point. Halves round away from 0. Empty on overflow.
std::optional<Int128> Shifted(Int128 value, int shift);

double ToDouble(Int128 value, int fraction_digits);

}  // namespace weir::sql
