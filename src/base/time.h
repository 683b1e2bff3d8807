#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace weir::inline base {

using TimePoint = std::chrono::sys_time<std::chrono::milliseconds>;

// The wall clock; tests override it. Thread-safe.
class Clock {
 public:
  virtual ~Clock() = default;

  virtual TimePoint Now() {
    return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  }
};

// Never below 0, since the two may be from different clocks.
inline double SecondsBetween(TimePoint earlier, TimePoint later) {
  return later > earlier ? std::chrono::duration<double>(later - earlier).count() : 0;
}

// The calendar repeats after 400 years. Arrow's and the standard library's end at the year 32,767.
constexpr int64_t kDaysIn400Years = 146'097;

// The divisor must be positive.
constexpr int64_t FloorDivide(int64_t value, int64_t divisor) {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}
constexpr int64_t FloorRest(int64_t value, int64_t divisor) {
  return (value % divisor) + (value % divisor < 0 ? divisor : 0);
}

// Such as 2024-12-31, for days since 1970. The year has four digits or more, and may be negative.
void AppendDate(int64_t days, std::string& out);
std::string DayToText(int64_t days);

// Such as 2024-12-31 23:59:59, for seconds since 1970.
void AppendDateAndTime(int64_t seconds, std::string& out);

}  // namespace weir::inline base
