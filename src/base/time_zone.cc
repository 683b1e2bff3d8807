#include "base/time_zone.h"

#include <ctime>
#include <stdexcept>

#include "base/text.h"

namespace weir::inline base {
namespace {

// From what follows the sign: H, HH, H:MM or HHMM.
std::optional<std::chrono::seconds> ParseZoneOffset(std::string_view text) {
  if (text.find_first_not_of("0123456789:") != std::string_view::npos) return std::nullopt;
  const bool has_minutes = text.size() > 2;
  std::string_view front = text.substr(0, text.size() - (has_minutes ? 2 : 0));
  if (has_minutes && front.ends_with(':')) front.remove_suffix(1);
  const std::optional<int> hours = ParseNumber<int>(front);
  const std::optional<int> minutes =
      has_minutes ? ParseNumber<int>(text.substr(text.size() - 2)) : 0;
  if (!hours || !minutes || *hours > 23 || *minutes > 59) return std::nullopt;
  return std::chrono::hours(*hours) + std::chrono::minutes(*minutes);
}

}  // namespace

TimeZone TimeZone::OfProcess() {
  TimeZone zone;
  zone.is_of_process_ = true;
  return zone;
}

std::optional<TimeZone> TimeZone::Find(std::string_view name) {
  if (name == "UTC" || name == "GMT") return TimeZone();
  if (name.starts_with("GMT+") || name.starts_with("GMT-")) {
    const auto offset = ParseZoneOffset(name.substr(4));
    if (!offset) return std::nullopt;
    return TimeZone(name[3] == '-' ? -*offset : *offset);
  }
  try {
    TimeZone zone;
    zone.named_ = std::chrono::locate_zone(name);
    return zone;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

std::chrono::seconds TimeZone::OffsetAt(TimePoint time) const {
  if (named_ != nullptr)
    return named_->get_info(std::chrono::floor<std::chrono::seconds>(time)).offset;
  if (!is_of_process_) return offset_;
  const std::time_t seconds =
      std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  std::tm parts{};
  localtime_r(&seconds, &parts);
  return std::chrono::seconds(parts.tm_gmtoff);
}

std::optional<TimePoint> TimeZone::WhenItIs(TimePoint local) const {
  for (const auto near : {std::chrono::days(-1), std::chrono::days(1)}) {
    const std::chrono::seconds offset = OffsetAt(local + near);
    if (OffsetAt(local - offset) == offset) return local - offset;
  }
  return std::nullopt;
}

}  // namespace weir::inline base
