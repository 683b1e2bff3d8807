#include "base/duration.h"

#include <array>

#include "base/text.h"

namespace weir {

std::optional<std::chrono::milliseconds> ParseDuration(std::string_view text) {
  using std::chrono::milliseconds;
  constexpr std::array<std::pair<std::string_view, milliseconds>, 6> kUnits = {
      {{"ms", milliseconds(1)},
       {"s", std::chrono::seconds(1)},
       {"m", std::chrono::minutes(1)},
       {"h", std::chrono::hours(1)},
       {"d", std::chrono::days(1)},
       {"w", std::chrono::weeks(1)}}};
  for (const auto& [suffix, unit] : kUnits) {
    if (!text.ends_with(suffix)) continue;
    const auto count = ParseNumber<double>(Trim(text.substr(0, text.size() - suffix.size())));
    if (count && *count >= 0 && *count < 1e9)
      return std::chrono::round<milliseconds>(unit * *count);
  }
  return std::nullopt;
}

}  // namespace weir
