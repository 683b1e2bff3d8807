#include "sql/functions/value.h"

#include <cmath>
#include <limits>

#include "base/arrow_internal.h"
#include "base/text.h"
#include "sql/functions/functions.h"

namespace weir::sql {
namespace {

using arrow::Type;

std::optional<Fit> FitReal(std::string_view text, const arrow::DataType& type) {
  const auto number = ParseNumber<double>(text);
  if (!number) return std::nullopt;
  if (type.id() == Type::DOUBLE) return Fit{*number, true};
  // 0.1 means the float that is printed as 0.1.
  if (const auto single = ParseNumber<float>(text)) return Fit{double{*single}, true};
  const double greatest = std::numeric_limits<float>::max();
  if (*number > greatest) return Fit{greatest, false};
  if (*number < -greatest) return Fit{-std::numeric_limits<double>::infinity(), false};
  return Fit{0.0, true};
}

}  // namespace

bool IsNan(const Value& value) {
  const double* number = std::get_if<double>(&value);
  return number != nullptr && std::isnan(*number);
}

bool Less(const Value& left, const Value& right) {
  return IsNan(right) ? !IsNan(left) : left < right;
}

Value FirstValueOf(const arrow::ArrayData& column) {
  const ColumnValues values(column);
  if (values.kind() == ValueKind::kText) return std::string(values.Text(0));
  return values.kind() == ValueKind::kReal ? Value(values.Real(0)) : Value(values.Exact(0));
}

ColumnPtr ToColumn(std::span<const Value> values, const TypePtr& type, arrow::MemoryPool* pool) {
  ColumnWriter out(type, pool);
  for (const Value& value : values) {
    if (out.kind() == ValueKind::kText) out.Text(std::get<std::string>(value));
    if (out.kind() == ValueKind::kReal) out.Real(std::get<double>(value));
    if (out.kind() == ValueKind::kExact) out.Exact(std::get<Int128>(value));
  }
  return out.Finish();
}

int UnitScale(const arrow::DataType& type) {
  if (type.id() == Type::TIMESTAMP)
    return 3 * static_cast<const arrow::TimestampType&>(type).unit();
  if (arrow::is_time(type.id())) return 3 * static_cast<const arrow::TimeType&>(type).unit();
  return type.id() == Type::DECIMAL128 ? ScaleOf(type) : 0;
}

std::optional<Number> ParseExact(std::string_view text) {
  if (const auto whole = ParseNumber<int64_t>(text)) return Number{*whole};
  const size_t e = std::min(text.find_first_of("eE"), text.size());
  const std::string_view power = e < text.size() ? text.substr(e + 1) : "0";
  const auto exponent = ParseNumber<int16_t>(power.substr(power.starts_with('+') ? 1 : 0));
  arrow::Decimal256 digits;
  Number number;
  if (!exponent || e > 2 * kMaxDigits ||
      !arrow::Decimal256::FromString(text.substr(0, e), &digits, nullptr, &number.scale).ok() ||
      !digits.FitsInPrecision(kMaxDigits)) {
    return std::nullopt;
  }
  std::memcpy(&number.digits, digits.native_endian_bytes(), sizeof number.digits);
  number.scale -= *exponent;
  return number;
}

std::optional<Number> ParseTime(std::string_view text) {
  const size_t point = std::min(text.find('.'), text.size());
  const size_t end = std::min(text.find_first_not_of("0123456789", point + 1), text.size());
  const size_t cut = std::min(point + 7, end);
  const bool is_finer = text.find_first_not_of('0', cut) < end;
  std::string coarse;
  if (cut < end) text = coarse.assign(text).erase(cut, end - cut);
  int64_t micros = 0;
  if (!ParseTimestampISO8601(text.data(), text.size(), arrow::TimeUnit::MICRO, &micros)) {
    return std::nullopt;
  }
  return Number{(Int128{micros} * 10) + (is_finer ? 1 : 0), 7};
}

Fit FitExact(const Number& number, const arrow::DataType& type) {
  const Int128 beyond_all = number.digits < 0 ? -PowerOfTen(kMaxDigits) : PowerOfTen(kMaxDigits);
  const int shift = UnitScale(type) - number.scale;
  Int128 floor = Shifted(number.digits, std::max(shift, 0)).value_or(beyond_all);
  bool is_exact = true;
  const auto divide = [&](Int128 unit) {
    is_exact &= floor % unit == 0;
    floor = (floor / unit) - (floor % unit < 0 ? 1 : 0);
  };
  if (shift < 0) divide(PowerOfTen(std::min(-shift, kMaxDigits)));
  if (type.id() == Type::DATE32) divide(86'400);
  const bool is_decimal = type.id() == Type::DECIMAL128;
  const Int128 limit = is_decimal
                           ? PowerOfTen(static_cast<const arrow::DecimalType&>(type).precision())
                           : Int128{1} << (type.byte_width() == 4 ? 31 : 63);
  if (floor < (is_decimal ? 1 - limit : -limit)) return {};
  return floor < limit ? Fit{floor, is_exact} : Fit{limit - 1, false};
}

std::optional<Fit> FitText(std::string_view text, const arrow::DataType& type) {
  const Type::type id = type.id();
  if (ValueKindOf(type) == ValueKind::kText) return Fit{std::string(text), true};
  if (arrow::is_floating(id)) return FitReal(text, type);
  std::optional<Number> number;
  if (arrow::is_integer(id) || id == Type::DECIMAL128) number = ParseExact(text);
  if (id == Type::DATE32 || id == Type::TIMESTAMP) number = ParseTime(text);
  if (arrow::is_time(id)) number = ParseTime(Concat("1970-01-01 ", text));
  if (id == Type::BOOL && ToLower(text) == "true") number = Number{1};
  if (id == Type::BOOL && ToLower(text) == "false") number = Number{0};
  return number ? std::optional(FitExact(*number, type)) : std::nullopt;
}

}  // namespace weir::sql
