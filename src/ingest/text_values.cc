#include "ingest/text_values.h"

#include <arrow/builder.h>
#include <arrow/util/decimal.h>
#include <arrow/util/value_parsing.h>

#include <algorithm>

#include "base/base64.h"
#include "base/columns.h"
#include "base/text.h"

namespace weir {
namespace {

using arrow::Type;

std::optional<bool> ParseBoolean(std::string_view text) {
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "false" || text == "False" || text == "FALSE") return false;
  return std::nullopt;
}

template <typename ArrowType>
auto ParseTemporal(std::string_view text, const arrow::DataType& type) {
  typename ArrowType::c_type value{};
  const bool ok = arrow::internal::ParseValue(static_cast<const ArrowType&>(type), text.data(),
                                              text.size(), &value);
  return ok ? std::optional(value) : std::nullopt;
}

// A time without a zone is taken as UTC.
std::optional<int64_t> ParseTimestamp(std::string_view text, arrow::TimeUnit::type unit) {
  int64_t value = 0;
  if (arrow::internal::ParseTimestampISO8601(text.data(), text.size(), unit, &value)) return value;
  // More digits than the unit has are fine as long as they are zeros.
  const size_t point = text.find('.');
  if (point == std::string_view::npos) return std::nullopt;
  const size_t end = std::min(text.find_first_not_of("0123456789", point + 1), text.size());
  const size_t last = text.find_last_not_of('0', end - 1);
  const std::string shorter =
      Concat(text.substr(0, last == point ? point : last + 1), text.substr(end));
  return arrow::internal::ParseTimestampISO8601(shorter.data(), shorter.size(), unit, &value)
             ? std::optional(value)
             : std::nullopt;
}

std::optional<arrow::Decimal128> ParseDecimal(std::string_view text, const arrow::DataType& type) {
  constexpr int kMaxDigits = 38;
  arrow::Decimal256 value;
  int32_t precision = 0;
  int32_t scale = 0;
  if (!arrow::Decimal256::FromString(text, &value, &precision, &scale).ok() ||
      precision > 2 * kMaxDigits || precision - scale > kMaxDigits || scale > 2 * kMaxDigits) {
    return std::nullopt;
  }
  const auto scaled = value.Rescale(scale, ScaleOf(type));
  if (!scaled.ok() ||
      !scaled->FitsInPrecision(static_cast<const arrow::DecimalType&>(type).precision())) {
    return std::nullopt;
  }
  return arrow::Decimal128(scaled->native_endian_bytes());
}

// Data frames write whole numbers as "12.0" once their column has a null.
template <typename Integer>
std::optional<Integer> ParseInteger(std::string_view text) {
  if (text.ends_with(".0")) text.remove_suffix(2);
  return ParseNumber<Integer>(text);
}

Status CannotTake(std::string_view text, const arrow::DataType& type) {
  const char* hint = "";
  if (type.id() == Type::DATE32) hint = " (write it as 2024-12-31)";
  if (type.id() == Type::TIMESTAMP) hint = " (write it as 2024-12-31T23:59:59.123456Z)";
  if (type.id() == Type::BINARY) hint = " (write it in base64)";
  return InvalidInput("it is ", type, " and cannot take ", Quoted(text), hint,
                      "; correct the value");
}

// What a number in its plain spelling can be held in. "007" and "+1" are not numbers, but codes.
unsigned NumberCandidates(std::string_view text) {
  const std::string_view unsigned_text = text.substr(text.starts_with('-') ? 1 : 0);
  const std::string_view digits = unsigned_text.substr(0, unsigned_text.find_first_of("eE"));
  const bool leading_zero = digits.size() > 1 && digits[0] == '0' && digits[1] != '.';
  if (leading_zero || !ParseNumber<double>(text)) return 0;
  if (unsigned_text.find_first_not_of("0123456789") == std::string_view::npos) {
    return (ParseNumber<int64_t>(text) ? TypeGuess::kInteger : 0) |
           (digits.size() <= 15 ? TypeGuess::kDouble : 0) |
           (digits.size() <= 38 ? TypeGuess::kLargeInteger : 0);
  }
  const size_t first = digits.find_first_of("123456789");
  if (first == std::string_view::npos) {
    const bool is_word = !digits.starts_with('0') && !digits.starts_with('.');
    const bool is_special = digits == "NaN" || digits == "Infinity" || digits == "inf";
    return !is_word || is_special ? TypeGuess::kDouble : 0;
  }
  // A double keeps 15 digits, and 17 if they were printed from a double.
  const std::string_view significant =
      digits.substr(first, digits.find_last_of("123456789") + 1 - first);
  const size_t count = significant.size() - std::ranges::count(significant, '.');
  return count <= 17 ? TypeGuess::kDouble : 0;
}

}  // namespace

bool IsNullWord(std::string_view text) {
  return text.empty() || text == "NA" || text == "N/A" || text == "NULL" || text == "null" ||
         text == "\\N";
}

Status AppendParsed(std::string_view text, const arrow::DataType& type,
                    arrow::ArrayBuilder& builder) {
  if (type.id() == Type::STRING) return static_cast<arrow::StringBuilder&>(builder).Append(text);
  const std::string_view trimmed = Trim(text);
  const auto append = [&]<typename Builder>(const auto& value) {
    return value ? static_cast<Builder&>(builder).Append(*value) : CannotTake(text, type);
  };
  switch (type.id()) {
    case Type::BOOL:
      return append.operator()<arrow::BooleanBuilder>(
          trimmed == "1" || trimmed == "0" ? trimmed == "1" : ParseBoolean(trimmed));
    case Type::INT32:
      return append.operator()<arrow::Int32Builder>(ParseInteger<int32_t>(trimmed));
    case Type::INT64:
      return append.operator()<arrow::Int64Builder>(ParseInteger<int64_t>(trimmed));
    case Type::FLOAT:
      return append.operator()<arrow::FloatBuilder>(ParseNumber<float>(trimmed));
    case Type::DOUBLE:
      return append.operator()<arrow::DoubleBuilder>(ParseNumber<double>(trimmed));
    case Type::DECIMAL128:
      return append.operator()<arrow::Decimal128Builder>(ParseDecimal(trimmed, type));
    case Type::DATE32:
      return append.operator()<arrow::Date32Builder>(
          ParseTemporal<arrow::Date32Type>(trimmed, type));
    case Type::TIME32:
      return append.operator()<arrow::Time32Builder>(
          ParseTemporal<arrow::Time32Type>(trimmed, type));
    case Type::TIME64:
      return append.operator()<arrow::Time64Builder>(
          ParseTemporal<arrow::Time64Type>(trimmed, type));
    case Type::TIMESTAMP:
      return append.operator()<arrow::TimestampBuilder>(
          ParseTimestamp(trimmed, static_cast<const arrow::TimestampType&>(type).unit()));
    case Type::BINARY:
      return append.operator()<arrow::BinaryBuilder>(Base64Decode(trimmed));
    case Type::FIXED_SIZE_BINARY: {
      std::optional<std::string> bytes = Base64Decode(trimmed);
      if (bytes && std::ssize(*bytes) != type.byte_width()) bytes.reset();
      return append.operator()<arrow::FixedSizeBinaryBuilder>(bytes);
    }
    default:
      return CannotTake(text, type);
  }
}

void TypeGuess::Observe(std::string_view text, unsigned allowed) {
  allowed &= candidates_;
  candidates_ = 0;
  if ((allowed & kAnyNumber) != 0) candidates_ = NumberCandidates(text) & allowed;
  if (candidates_ != 0) return;
  if ((allowed & kBoolean) != 0 && ParseBoolean(text)) candidates_ |= kBoolean;
  if ((allowed & kDate) != 0 && ParseTemporal<arrow::Date32Type>(text, *arrow::date32())) {
    candidates_ |= kDate;
  }
  if ((allowed & kTimestamp) != 0 && ParseTimestamp(text, arrow::TimeUnit::MICRO)) {
    candidates_ |= kTimestamp;
  }
}

std::shared_ptr<arrow::DataType> TypeGuess::type() const {
  if (candidates_ == kAny) return arrow::utf8();
  if ((candidates_ & kBoolean) != 0) return arrow::boolean();
  if ((candidates_ & kInteger) != 0) return arrow::int64();
  if ((candidates_ & kDouble) != 0) return arrow::float64();
  if ((candidates_ & kLargeInteger) != 0) return arrow::decimal128(38, 0);
  if ((candidates_ & kDate) != 0) return arrow::date32();
  if ((candidates_ & kTimestamp) != 0) return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  return arrow::utf8();
}

}  // namespace weir
