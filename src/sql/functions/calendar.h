#pragma once

#include <chrono>

#include "base/time.h"
#include "sql/functions/expression.h"

// Dates are days since 1970, and timestamps microseconds since then, in UTC.
namespace weir::sql {

constexpr int64_t kMicrosPerDay = 86'400'000'000;

inline int64_t DaysOf(int64_t micros) { return FloorDivide(micros, kMicrosPerDay); }

constexpr int64_t kFurthestYear = 30'000;

inline void CheckNotTooFar(Int128 days) {
  constexpr int64_t kFurthestDay = kFurthestYear * 365;
  if (days > kFurthestDay || days < -kFurthestDay) Refuse("a date is more than 30,000 years away");
}

inline std::chrono::year_month_day DateOf(int64_t days) {
  CheckNotTooFar(days);
  return std::chrono::sys_days(std::chrono::days(days));
}

inline int64_t DaysOf(std::chrono::year_month_day date) {
  return std::chrono::sys_days(date).time_since_epoch().count();
}

}  // namespace weir::sql
