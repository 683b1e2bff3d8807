#include "base/calendar.h"

#include <chrono>
#include <cstdlib>

#include "base/text.h"

namespace weir {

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

}  // namespace weir
