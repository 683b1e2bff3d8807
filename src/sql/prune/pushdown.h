#pragma once

#include "sql/plan/plan.h"

namespace weir::sql {

// The same condition as a filter that the scan can prune by, if it compares columns with constants.
std::optional<Predicate> ToPredicate(const Expr& condition, const Plan& scan);

}  // namespace weir::sql
