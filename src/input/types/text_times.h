#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace weir::input {

struct TextMoment {
  // The date, in days since 1970, by each reading that makes one of it. At least one does. They
  // differ only for such as 03/04/2025.
  std::optional<int32_t> day_first;
  std::optional<int32_t> month_first;
  int64_t nanos = 0;  // Since that day began in UTC, which a time without a zone is in.
  bool has_time = false;
  bool has_zone = false;
};

// `text` must be trimmed. A year has at least four digits.
std::optional<TextMoment> ReadMoment(std::string_view text);

// In nanoseconds since midnight.
std::optional<int64_t> ReadTimeOfDay(std::string_view text);

}  // namespace weir::input
