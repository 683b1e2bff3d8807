#include "base/units.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>

#include "base/text.h"

namespace weir::inline base {

std::optional<int64_t> ParseByteSize(std::string_view text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto count = ParseNumber<double>(text.substr(0, digits));
  const std::string unit = ToLower(Trim(text.substr(digits)));
  int shift = 0;
  if (!unit.empty() && unit != "b") {
    const size_t prefix = std::string_view("kmgt").find(unit[0]);
    const std::string rest = unit.substr(1);
    if (prefix == std::string_view::npos || (!rest.empty() && rest != "b" && rest != "ib")) {
      return std::nullopt;
    }
    shift = 10 * (static_cast<int>(prefix) + 1);
  }
  if (!count || std::ldexp(*count, shift) > static_cast<double>(kGiB * kMiB)) return std::nullopt;
  return static_cast<int64_t>(std::ldexp(*count, shift));
}

std::string ByteSize(int64_t bytes) {
  if (bytes < 1024) return std::format("{} B", bytes);
  auto size = static_cast<double>(bytes) / 1024;
  std::string_view prefixes = "KMGTPE";
  while (size >= 1024) {
    size /= 1024;
    prefixes.remove_prefix(1);
  }
  return std::format("{:.1f} {}iB", size, prefixes[0]);
}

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

}  // namespace weir::inline base
