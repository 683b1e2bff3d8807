#pragma once

#include <string>
#include <string_view>

#include "base/errors.h"
#include "base/time.h"
#include "base/time_zone.h"

// Hudi's times, yyyyMMddHHmmssSSS, which compare as text. They are in UTC, or in the zone of
// the JVM that wrote them.
namespace weir::hudi {

constexpr const char* kEarliestTime = "00000000000000000";
constexpr const char* kAfterAllInstants = "A";  // It sorts after any digits.

bool IsInstantTime(std::string_view text);
std::string FormatInstantTime(TimePoint time, const TimeZone& zone);
// Empty if the zone's clocks never show it.
std::optional<TimePoint> TimeOfInstant(std::string_view time, const TimeZone& zone);
// The zone in which `written`, give or take a writer's delay, is that time. It is `usual` if that
// fits, and empty if none does.
std::optional<TimeZone> ZoneOfInstant(std::string_view time, TimePoint written,
                                      const TimeZone& usual);
// The time of `now`, or the earliest that is later than `latest` if that one is not.
Result<std::string> TimeAfter(std::string latest, TimePoint now, const TimeZone& zone);

// From a user's instant, date, RFC 3339 time or "earliest". Without a zone it is in the timeline's.
Result<std::string> ParseUserTime(std::string_view text, const TimeZone& zone);

}  // namespace weir::hudi
