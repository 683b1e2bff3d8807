#include "sql/prune/value.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/util/string.h>
#include <arrow/util/value_parsing.h>

#include <cmath>
#include <limits>

#include "base/text.h"

namespace weir::sql {
namespace {

using arrow::Decimal128;
using arrow::Decimal256;
using arrow::Type;

constexpr int kMostDigits = 38;
constexpr int64_t kSecondsPerDay = 86'400;

// The number is digits * 10^-scale.
struct Number {
  Decimal256 digits;
  int32_t scale = 0;
};

std::optional<Number> ParseExact(std::string_view text) {
  const size_t e = std::min(text.find_first_of("eE"), text.size());
  std::string_view power = e < text.size() ? text.substr(e + 1) : "0";
  if (power.starts_with('+')) power.remove_prefix(1);
  const auto exponent = ParseNumber<int16_t>(power);
  Number number;
  int32_t precision = 0;
  if (!exponent || e > 2 * kMostDigits ||
      !Decimal256::FromString(text.substr(0, e), &number.digits, &precision, &number.scale).ok() ||
      !number.digits.FitsInPrecision(kMostDigits)) {
    return std::nullopt;
  }
  number.scale -= *exponent;
  return number;
}

// In seconds. Without a zone it is UTC.
std::optional<Number> ParseTime(std::string_view text) {
  const size_t point = std::min(text.find('.'), text.size());
  const size_t end = std::min(text.find_first_not_of("0123456789", point + 1), text.size());
  const std::string whole = Concat(text.substr(0, point), text.substr(end));
  const std::optional<Number> fraction = ParseExact(Concat("0", text.substr(point, end - point)));
  int64_t seconds = 0;
  constexpr size_t kPointAt = std::string_view("2024-12-31 23:59:59").size();
  if (!fraction || fraction->scale > 9 || (point < text.size() && point != kPointAt) ||
      !arrow::internal::ParseTimestampISO8601(whole.data(), whole.size(), arrow::TimeUnit::SECOND,
                                              &seconds)) {
    return std::nullopt;
  }
  return Number{Decimal256(seconds).IncreaseScaleBy(fraction->scale) + fraction->digits,
                fraction->scale};
}

std::optional<Number> ParseTimeOfDay(std::string_view text) {
  return ParseTime(Concat("1970-01-01 ", text));
}

// The digits after the point that a column's unit stands for.
int UnitScale(const arrow::DataType& type) {
  if (type.id() == Type::DECIMAL128) return ScaleOf(type);
  if (type.id() == Type::TIMESTAMP)
    return 3 * static_cast<const arrow::TimestampType&>(type).unit();
  if (arrow::is_time(type.id())) return 3 * static_cast<const arrow::TimeType&>(type).unit();
  return 0;
}

Decimal256 GreatestOf(const arrow::DataType& type) {
  if (type.id() == Type::BOOL) return {1};
  if (type.id() == Type::DECIMAL128) {
    return Decimal256::GetMaxValue(static_cast<const arrow::DecimalType&>(type).precision());
  }
  return {type.byte_width() == 4 ? std::numeric_limits<int32_t>::max()
                                 : std::numeric_limits<int64_t>::max()};
}

Fit FitExact(const Number& number, const arrow::DataType& type) {
  // Shifted by more than this, any number is out of range or rounds to nothing.
  const int shift = std::clamp(UnitScale(type) - number.scale, -kMostDigits, kMostDigits);
  const Decimal256 dividend = number.digits.IncreaseScaleBy(std::max(shift, 0));
  const Decimal256 divisor = Decimal256(type.id() == Type::DATE32 ? kSecondsPerDay : 1)
                                 .IncreaseScaleBy(std::max(-shift, 0));
  Decimal256 floor = dividend / divisor;
  bool is_exact = floor * divisor == dividend;
  if (!is_exact && dividend.IsNegative()) floor -= Decimal256(1);
  const Decimal256 greatest = GreatestOf(type);
  if (floor < -greatest + Decimal256(type.id() == Type::DECIMAL128 ? 0 : -1)) return {};
  if (floor > greatest) {
    floor = greatest;
    is_exact = false;
  }
  return {Decimal128(floor.native_endian_bytes()), is_exact};
}

std::optional<Fit> FitFloat(std::string_view text, const arrow::DataType& type) {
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

std::optional<Fit> FitBytes(Syntax::Kind kind, std::string_view text) {
  if (kind == Syntax::kString) return Fit{std::string(text), true};
  std::string bytes(text.size() / 2, '\0');
  if (text.size() % 2 != 0 || !arrow::ParseHexValues(arrow::internal::AsciiToUpper(text),
                                                     reinterpret_cast<uint8_t*>(bytes.data()))
                                   .ok()) {
    return std::nullopt;
  }
  return Fit{std::move(bytes), true};
}

std::optional<Number> ParseBoolean(std::string_view text) {
  const std::string word = ToLower(text);
  if (word != "true" && word != "false") return std::nullopt;
  return Number{Decimal256(word == "true" ? 1 : 0)};
}

bool IsBytes(Type::type id) { return id == Type::BINARY || id == Type::FIXED_SIZE_BINARY; }

}  // namespace

bool IsNan(const Value& value) {
  const double* number = std::get_if<double>(&value);
  return number != nullptr && std::isnan(*number);
}

bool Less(const Value& left, const Value& right) {
  return IsNan(right) ? !IsNan(left) : left < right;
}

bool IsComparable(const arrow::DataType& type) {
  return type.num_fields() == 0 && type.id() != Type::NA;
}

Result<Fit> FitLiteral(Syntax::Kind kind, std::string_view text, const arrow::DataType& type) {
  const auto is = [&](Syntax::Kind own) { return kind == own || kind == Syntax::kString; };
  const auto exact = [&](const std::optional<Number>& number) {
    return number ? std::optional(FitExact(*number, type)) : std::nullopt;
  };
  const Type::type id = type.id();
  std::optional<Fit> fit;
  const char* form = "a number of at most 38 digits";
  if (id == Type::STRING) {
    form = "a text in quotes";
    if (kind == Syntax::kString) fit = FitBytes(kind, text);
  } else if (IsBytes(id)) {
    form = "bytes such as X'00FF'";
    if (is(Syntax::kBytes)) fit = FitBytes(kind, text);
  } else if (id == Type::BOOL) {
    form = "TRUE or FALSE";
    if (is(Syntax::kBoolean)) fit = exact(ParseBoolean(text));
  } else if (id == Type::DATE32 || id == Type::TIMESTAMP) {
    form = "a time such as '2024-12-31' or '2024-12-31 23:59:59.5+01:00'";
    const bool is_date =
        kind == Syntax::kDate && text.find_first_of(" T") == std::string_view::npos;
    if (is_date || is(Syntax::kTimestamp)) fit = exact(ParseTime(text));
  } else if (arrow::is_time(id)) {
    form = "a time of day such as '23:59:59'";
    if (kind == Syntax::kString) fit = exact(ParseTimeOfDay(text));
  } else if (is(Syntax::kNumber)) {
    fit = arrow::is_floating(id) ? FitFloat(text, type) : exact(ParseExact(text));
  }
  if (!fit) return InvalidInput("is ", type, ", so compare it with ", form);
  return *fit;
}

Result<ColumnPtr> ToColumn(std::span<const Value> values,
                           const std::shared_ptr<arrow::DataType>& type, arrow::MemoryPool* pool) {
  arrow::BooleanBuilder flags(pool);
  arrow::BinaryBuilder text(pool);
  arrow::FixedSizeBinaryBuilder fixed(arrow::fixed_size_binary(std::max(type->byte_width(), 1)),
                                      pool);
  const bool is_text = arrow::is_binary_like(type->id());
  // The builder takes as many of the value's low bytes as the type has.
  const auto append = [&](auto value) { return fixed.Append(reinterpret_cast<uint8_t*>(&value)); };
  for (const Value& value : values) {
    if (is_text) {
      ARROW_RETURN_NOT_OK(text.Append(std::get<std::string>(value)));
    } else if (const double* number = std::get_if<double>(&value)) {
      ARROW_RETURN_NOT_OK(type->id() == Type::FLOAT ? append(static_cast<float>(*number))
                                                    : append(*number));
    } else if (type->id() == Type::BOOL) {
      ARROW_RETURN_NOT_OK(flags.Append(std::get<Decimal128>(value).low_bits() != 0));
    } else {
      ARROW_RETURN_NOT_OK(append(std::get<Decimal128>(value).ToBytes()));
    }
  }
  arrow::ArrayBuilder* builder = &fixed;
  if (is_text) builder = &text;
  if (type->id() == Type::BOOL) builder = &flags;
  ColumnPtr column;
  ARROW_RETURN_NOT_OK(builder->FinishInternal(&column));
  column->type = type;
  return column;
}

}  // namespace weir::sql
