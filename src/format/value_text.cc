#include "format/value_text.h"

#include <arrow/type.h>
#include <arrow/util/decimal.h>

#include <array>
#include <chrono>
#include <cmath>
#include <format>

#include "base/calendar.h"
#include "base/text.h"
#include "base/varint.h"

namespace weir {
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

bool CanPartitionBy(const arrow::DataType& type) {
  using arrow::Type;
  const Type::type id = type.id();
  return id == Type::STRING || id == Type::BOOL || id == Type::INT32 || id == Type::INT64 ||
         id == Type::DOUBLE || id == Type::DECIMAL128 || id == Type::DATE32;
}

bool HasOneKeyText(const arrow::DataType& type) {
  return CanPartitionBy(type) && type.id() != arrow::Type::DOUBLE &&
         type.id() != arrow::Type::DECIMAL128;
}

bool CanKeyBy(const arrow::DataType& type) {
  return CanPartitionBy(type) || type.id() == arrow::Type::TIMESTAMP ||
         type.id() == arrow::Type::BINARY;
}

void AppendKeyText(const arrow::ArraySpan& array, int64_t row, std::string& out) {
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

std::chrono::nanoseconds LengthOfUnit(const arrow::DataType& type) {
  constexpr std::array kNanoseconds = {1'000'000'000, 1'000'000, 1'000, 1};
  return std::chrono::nanoseconds(
      kNanoseconds.at(static_cast<const arrow::TimestampType&>(type).unit()));
}

void AppendTimestampText(const TableConfig& config, const arrow::ArraySpan& array, int64_t row,
                         std::string& out) {
  const TimeZone zone = config.spark_zone.value_or(TimeZone());
  const Int128 nanos =
      static_cast<Int128>(array.GetValues<int64_t>(1)[row]) * LengthOfUnit(*array.type).count();
  const TimePoint time(std::chrono::milliseconds(static_cast<int64_t>(nanos / 1'000'000)));
  const int64_t millis = (time + zone.OffsetAt(time)).time_since_epoch().count();
  AppendDateAndTime(FloorDivide(millis, 1000), out);
  out += '.';
  AppendPadded(FloorRest(millis, 1000), 3, out);
  for (int digit = 0; digit < 2 && out.ends_with('0'); ++digit) out.pop_back();
}

void AppendSpelled(const TableConfig& config, const arrow::ArraySpan& array, int64_t row,
                   std::string& out) {
  if (config.timestamps_are_text && array.type->id() == arrow::Type::TIMESTAMP)
    return AppendTimestampText(config, array, row, out);
  AppendKeyText(array, row, out);
}

}  // namespace weir
