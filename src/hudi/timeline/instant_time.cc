#include "hudi/timeline/instant_time.h"

#include <ctime>
#include <format>

#include "base/arrow_internal.h"
#include "base/text.h"

namespace weir::hudi {
namespace {

constexpr size_t kDigits = 17;

// As if it were in UTC.
std::optional<TimePoint> ParseRfc3339(std::string text, bool* has_zone = nullptr) {
  if (const size_t point = text.find('.'); point != std::string::npos) {
    const size_t end = std::min(text.find_first_not_of("0123456789", point + 1), text.size());
    if (end > point + 4) text.erase(point + 4, end - point - 4);
  }
  int64_t millis = 0;
  if (!ParseTimestampISO8601(text.data(), text.size(), arrow::TimeUnit::MILLI, &millis, has_zone)) {
    return std::nullopt;
  }
  return TimePoint(std::chrono::milliseconds(millis));
}

std::optional<TimePoint> ParseDigits(std::string_view time) {
  return ParseRfc3339(std::format("{}-{}-{} {}:{}:{}.{}", time.substr(0, 4), time.substr(4, 2),
                                  time.substr(6, 2), time.substr(8, 2), time.substr(10, 2),
                                  time.substr(12, 2), time.substr(14)));
}

}  // namespace

bool IsInstantTime(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

std::optional<TimeZone> ZoneOfInstant(std::string_view time, TimePoint written,
                                      const TimeZone& usual) {
  using QuarterHours = std::chrono::duration<int64_t, std::ratio<900>>;
  using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
  const std::optional<TimePoint> local = time.size() == kDigits ? ParseDigits(time) : std::nullopt;
  if (!local) return std::nullopt;
  const std::chrono::seconds offset = std::chrono::round<QuarterHours>(*local - written);
  const auto delay = written + offset - *local;
  if (delay < -5s || delay > 20s || offset < -12h || offset > 14h) return std::nullopt;
  return usual.OffsetAt(written) == offset ? usual : TimeZone(offset);
}

std::string FormatInstantTime(TimePoint time, const TimeZone& zone) {
  const int64_t millis =
      std::max<int64_t>((time + zone.OffsetAt(time)).time_since_epoch().count(), 0);
  const std::time_t seconds = millis / 1000;
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  if (parts.tm_year + 1900 > 9999) return "99991231235959999";
  return std::format("{:04}{:02}{:02}{:02}{:02}{:02}{:03}", parts.tm_year + 1900, parts.tm_mon + 1,
                     parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec, millis % 1000);
}

std::optional<TimePoint> TimeOfInstant(std::string_view time, const TimeZone& zone) {
  const std::optional<TimePoint> local = time.size() == kDigits ? ParseDigits(time) : std::nullopt;
  return local ? zone.WhenItIs(*local) : std::nullopt;
}

Result<std::string> TimeAfter(std::string latest, TimePoint now, const TimeZone& zone) {
  if (std::string current = FormatInstantTime(now, zone); current > latest) return current;
  // Plain calendar arithmetic, which is the same in every zone.
  latest.resize(kDigits, '9');  // Old tables have times without milliseconds.
  const std::optional<TimePoint> parsed = ParseDigits(latest);
  if (!parsed) return Corrupt("the timeline has the instant ", latest, ", which is not a time");
  return FormatInstantTime(*parsed + std::chrono::milliseconds(1), TimeZone());
}

Result<std::string> ParseUserTime(std::string_view text, const TimeZone& zone) {
  const bool is_digits = IsInstantTime(text);
  if (ToLower(text) == "earliest" ||
      (is_digits && text.find_first_not_of('0') == std::string::npos)) {
    return kEarliestTime;
  }
  if (is_digits && (text.size() == 8 || text.size() == 14 || text.size() == kDigits)) {
    std::string time = std::string(text).append(kDigits - text.size(), '0');
    if (ParseDigits(time)) return time;
  }
  bool has_zone = false;
  if (const auto time = ParseRfc3339(AsciiToUpper(text), &has_zone)) {
    return FormatInstantTime(*time, has_zone ? zone : TimeZone());
  }
  return InvalidInput(Quoted(text), " is not a time; give an instant such as 20241231235959999, a ",
                      "date such as 2024-12-31, a time such as 2024-12-31T23:59:59Z, or earliest");
}

}  // namespace weir::hudi
