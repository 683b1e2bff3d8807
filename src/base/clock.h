#pragma once

#include <chrono>

namespace weir {

using TimePoint = std::chrono::sys_time<std::chrono::milliseconds>;

// The wall clock; tests override it. Thread-safe.
class Clock {
 public:
  virtual ~Clock() = default;

  virtual TimePoint Now() {
    return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  }
};

}  // namespace weir
