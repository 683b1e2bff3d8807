#include "ingest/cdc/value_texts.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "base/time.h"
#include "ingest/cdc/json_members.h"

namespace weir::ingest {
namespace {

// PostgreSQL's infinities become the ends of the calendar that most engines have.
constexpr const char* kFirstDay = "0001-01-01";
constexpr const char* kLastDay = "9999-12-31";

int64_t PowerOfTen(int exponent) {
  int64_t power = 1;
  for (int i = 0; i < exponent; ++i) power *= 10;
  return power;
}

}  // namespace

std::optional<std::string> DecimalDigits(std::string_view bytes, int scale) {
  constexpr size_t kMostBytes = 4096;
  constexpr int kMostScale = 16'383;
  if (bytes.empty() || bytes.size() > kMostBytes || std::abs(int64_t{scale}) > kMostScale)
    return std::nullopt;
  const bool is_negative = (bytes[0] & 0x80) != 0;
  std::string digits;  // The lowest first.
  const auto multiply_add = [&](int factor, int carry) {
    for (size_t i = 0; i < digits.size() || carry > 0; ++i, carry /= 10) {
      if (i == digits.size()) digits += '0';
      carry += (digits[i] - '0') * factor;
      digits[i] = static_cast<char>('0' + (carry % 10));
    }
  };
  for (const char byte : bytes) multiply_add(256, static_cast<uint8_t>(is_negative ? ~byte : byte));
  if (is_negative) multiply_add(1, 1);
  if (scale < 0 && !digits.empty()) digits.insert(0, -scale, '0');
  digits.resize(std::max<size_t>(digits.size(), std::max(scale, 0) + 1), '0');
  if (scale > 0) digits.insert(scale, ".");
  if (is_negative) digits += '-';
  std::ranges::reverse(digits);
  return digits;
}

std::string ClockText(int64_t ticks, int scale) {
  const auto per_second = static_cast<uint64_t>(PowerOfTen(scale));
  const uint64_t size = ticks < 0 ? -static_cast<uint64_t>(ticks) : ticks;
  const uint64_t seconds = size / per_second;
  std::string text =
      std::format("{}{:02}:{:02}:{:02}.{:09}", ticks < 0 ? "-" : "", seconds / 3600,
                  seconds / 60 % 60, seconds % 60, size % per_second * PowerOfTen(9 - scale));
  if (text.ends_with("000")) text.resize(text.size() - 3);
  return text;
}

std::string TimestampText(std::string_view value, int scale) {
  constexpr int64_t kInfinityInMillis = 9'223'372'036'825'200;
  const std::optional<int64_t> ticks = ParseNumber<int64_t>(value);
  const int64_t infinity = scale == 3 ? kInfinityInMillis : kInfinityInMillis * 1000;
  if (Unquoted(value) == "infinity" || (ticks && *ticks >= infinity))
    return Concat(kLastDay, "T23:59:59.999999Z");
  if (Unquoted(value) == "-infinity" || (ticks && *ticks <= -infinity))
    return Concat(kFirstDay, "T00:00:00Z");
  if (!ticks) return std::string(Unquoted(value).substr(Unquoted(value).starts_with('+') ? 1 : 0));
  const int64_t per_day = 86'400 * PowerOfTen(scale);
  return DayToText(FloorDivide(*ticks, per_day)) + "T" +
         ClockText(FloorRest(*ticks, per_day), scale) + "Z";
}

std::string CutToMicros(std::string timestamp) {
  constexpr size_t kMicroDigits = 6;
  const size_t point = timestamp.find('.');
  if (point == std::string::npos) return timestamp;
  const size_t end =
      std::min(timestamp.find_first_not_of("0123456789", point + 1), timestamp.size());
  const size_t cut = std::min(point + 1 + kMicroDigits, end);
  return timestamp.erase(cut, end - cut);
}

std::string DateText(std::string_view value) {
  const std::optional<int32_t> days = ParseNumber<int32_t>(value);
  if (!days) return std::string(Unquoted(value).substr(0, Unquoted(value).find('Z')));
  // What overflows make of the infinities, in a snapshot and in the log.
  if (*days == -622'191'234 || *days == -2'147'472'692) return kLastDay;
  return *days == -625'821'272 || *days == -2'147'472'691 ? kFirstDay : DayToText(*days);
}

}  // namespace weir::ingest
