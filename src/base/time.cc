#include "base/time.h"

#include <cstdlib>

#include "base/text.h"

namespace weir::inline base {

void AppendDate(int64_t days, std::string& out) {
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(days % kDaysIn400Years))};
  const int64_t year = static_cast<int>(date.year()) + (days / kDaysIn400Years * 400);
  if (year < 0) out += '-';
  AppendPadded(std::abs(year), 4, out);
  out += '-';
  AppendPadded(static_cast<unsigned>(date.month()), 2, out);
  out += '-';
  AppendPadded(static_cast<unsigned>(date.day()), 2, out);
}

std::string DayToText(int64_t days) {
  std::string text;
  AppendDate(days, text);
  return text;
}

void AppendDateAndTime(int64_t seconds, std::string& out) {
  constexpr int64_t kSecondsPerDay = 86'400;
  AppendDate(FloorDivide(seconds, kSecondsPerDay), out);
  const int64_t of_day = FloorRest(seconds, kSecondsPerDay);
  out += ' ';
  AppendPadded(of_day / 3600, 2, out);
  out += ':';
  AppendPadded(of_day / 60 % 60, 2, out);
  out += ':';
  AppendPadded(of_day % 60, 2, out);
}

}  // namespace weir::inline base
