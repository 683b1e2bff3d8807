#pragma once

#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/errors.h"

// Hudi's times, yyyyMMddHHmmssSSS, which compare as text. They are in UTC or in the local zone.
namespace weir {

constexpr const char* kEarliestTime = "00000000000000000";

bool IsInstantTime(std::string_view text);
std::string FormatInstantTime(TimePoint time, bool utc);
// The time of `now`, or the earliest that is later than `latest` if that one is not.
Result<std::string> TimeAfter(std::string latest, TimePoint now, bool utc);

// From a user's instant, date, RFC 3339 time or "earliest". Without a zone it is in the timeline's.
Result<std::string> ParseUserTime(std::string_view text, bool utc);

}  // namespace weir
