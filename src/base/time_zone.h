#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "base/time.h"

namespace weir::inline base {

// A time zone, by default UTC. Copies are cheap.
class TimeZone {
 public:
  TimeZone() = default;
  explicit TimeZone(std::chrono::seconds offset) : offset_(offset) {}

  // The zone that TZ or the system gives.
  static TimeZone OfProcess();
  // From a name such as Europe/Oslo, or Java's GMT+8 or GMT-03:30.
  static std::optional<TimeZone> Find(std::string_view name);

  std::chrono::seconds OffsetAt(TimePoint time) const;

  // When its clocks show `local`: the earlier time where they do twice, and none where they skip
  // it.
  std::optional<TimePoint> WhenItIs(TimePoint local) const;

 private:
  std::chrono::seconds offset_{};
  const std::chrono::time_zone* named_ = nullptr;
  bool is_of_process_ = false;
};

}  // namespace weir::inline base
