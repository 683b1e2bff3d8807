#include <arrow/util/decimal.h>

#include <array>
#include <cmath>
#include <format>

#include "base/text.h"
#include "base/time.h"
#include "columns/column_values.h"

namespace weir::inline columns {
namespace {

// Java prints plainly from 10^-3 up to 10^7, and always with a digit after the point.
template <typename Float>
void AppendFloat(Float value, std::string& out) {
  if (!std::isfinite(value)) {
    out += std::isnan(value) ? "NaN" : (value > 0 ? "Infinity" : "-Infinity");
    return;
  }
  const Float size = std::abs(value);
  const bool plain = size == 0 || (size >= 1e-3 && size < 1e7);
  std::array<char, 48> buffer{};
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  const std::string_view text(buffer.data(),
                              std::to_chars(buffer.begin(), buffer.end(), value, format).ptr);
  const std::string_view digits = text.substr(0, text.find('e'));
  out += digits;
  if (digits.find('.') == std::string_view::npos) out += ".0";
  if (plain) return;
  out += text[digits.size() + 1] == '-' ? "E-" : "E";
  AppendInteger(ParseNumber<int>(text.substr(digits.size() + 2)).value_or(0), out);
}

void AppendJavaDate(int32_t days, std::string& out) {
  constexpr int32_t kFirstDayOfYear10000 = 2'932'897;
  if (days >= kFirstDayOfYear10000) out += '+';
  AppendDate(days, out);
}

}  // namespace

void AppendJavaText(const arrow::ArraySpan& array, int64_t row, std::string& out) {
  switch (array.type->id()) {
    case arrow::Type::STRING:
      out += Strings(array)[row];
      return;
    case arrow::Type::BOOL:
      out += BoolAt(array, row) ? "true" : "false";
      return;
    case arrow::Type::INT32:
      return AppendInteger(array.GetValues<int32_t>(1)[row], out);
    case arrow::Type::DOUBLE:
      return AppendFloat(array.GetValues<double>(1)[row], out);
    case arrow::Type::FLOAT:
      return AppendFloat(array.GetValues<float>(1)[row], out);
    case arrow::Type::DATE32:
      return AppendJavaDate(array.GetValues<int32_t>(1)[row], out);
    case arrow::Type::DECIMAL128:
      out += DecimalAt(array, row).ToString(ScaleOf(*array.type));
      return;
    case arrow::Type::BINARY:
      for (const char byte : Strings(array)[row]) {
        std::format_to(std::back_inserter(out), "{:02x}", static_cast<uint8_t>(byte));
      }
      return;
    default:
      return AppendInteger(array.GetValues<int64_t>(1)[row], out);
  }
}

}  // namespace weir::inline columns
