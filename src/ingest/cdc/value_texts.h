#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The decimals, dates and times of Kafka Connect and Debezium, as Weir reads them from text.
// `scale` is how many digits of a number are a fraction: of a second, for a time.
namespace weir::ingest {

// From big-endian two's complement. Nothing if there are no bytes, or far too many digits.
std::optional<std::string> DecimalDigits(std::string_view bytes, int scale);

// With six digits of a fraction, unless it needs nine. Its hours may pass 24, as MySQL's do.
std::string ClockText(int64_t ticks, int scale);

// Each takes the digits of a count since 1970, or an ISO text, with or without quotes.
std::string DateText(std::string_view value);
std::string TimestampText(std::string_view value, int scale);

std::string CutToMicros(std::string timestamp);

}  // namespace weir::ingest
