#include "mirror/rows/values.h"

#include <array>
#include <bit>

#include "base/text.h"
#include "base/time.h"
#include "mirror/postgres/pgoutput.h"

namespace weir::mirror {
namespace {

constexpr int64_t kDaysTo2000 = 10'957;
constexpr int64_t kMicrosInDay = 86'400'000'000;

// The greatest value and its negation stand for the infinities, as in DuckDB.
template <typename Integer>
bool AppendInfinity(bool is_negative, ColumnWriter& out) {
  constexpr Integer kMost = std::numeric_limits<Integer>::max();
  out.Exact(is_negative ? -kMost : kMost);
  return true;
}

bool AppendMicros(Int128 since_1970, ColumnWriter& out) {
  if (since_1970 >= INT64_MAX) return false;
  out.Exact(since_1970);
  return true;
}

// Takes the digits that the text starts with, and the character after them.
int64_t TakeNumber(std::string_view& text) {
  int64_t number = 0;
  const char* end = std::from_chars(text.begin(), text.end(), number).ptr;
  text.remove_prefix(std::min<size_t>(end + 1 - text.data(), text.size()));
  return number;
}

// From such as 2024-12-31 or 0044-03-15 BC, between which a time may stand.
int64_t TakeDays(std::string_view& text) {
  const bool is_before_christ = text.ends_with("BC");
  const int64_t written = TakeNumber(text);
  const int64_t year = is_before_christ ? 1 - written : written;
  const auto month = static_cast<unsigned>(TakeNumber(text));
  const auto day = static_cast<unsigned>(TakeNumber(text));
  const std::chrono::sys_days within_era =
      std::chrono::year(static_cast<int>(FloorRest(year, 400))) / std::chrono::month(month) / day;
  return within_era.time_since_epoch().count() + (FloorDivide(year, 400) * kDaysIn400Years);
}

bool AppendTimestampText(std::string_view text, ColumnWriter& out) {
  constexpr size_t kTimeBytes = 8;
  const Int128 days = TakeDays(text);
  std::string_view time = text.substr(0, kTimeBytes);
  int64_t seconds = 0;
  while (!time.empty()) seconds = (seconds * 60) + TakeNumber(time);
  int64_t micros = seconds * 1'000'000;
  if (text.size() > kTimeBytes && text[kTimeBytes] == '.') {
    int64_t unit = 100'000;
    for (size_t at = kTimeBytes + 1; at < text.size() && text[at] >= '0'; ++at, unit /= 10)
      micros += (text[at] - '0') * unit;
  }
  return AppendMicros((days * kMicrosInDay) + micros, out);
}

// It has just the digits of its scale, unless it is NaN.
bool AppendDecimalText(std::string_view text, ColumnWriter& out) {
  Int128 value = 0;
  for (const char digit : text) {
    if (digit > '9') return false;
    if (digit >= '0') value = (value * 10) + (digit - '0');
  }
  out.Exact(text.starts_with('-') ? -value : value);
  return true;
}

// Its digits are of base 10,000, and the weight is the exponent of the first.
bool AppendDecimalBytes(std::string_view bytes, int scale, ColumnWriter& out) {
  constexpr uint16_t kNegative = 0x4000;
  WireReader reader(bytes);
  reader.Number<int16_t>();
  int exponent = (4 * reader.Number<int16_t>()) + scale;
  const auto sign = reader.Number<uint16_t>();
  reader.Number<int16_t>();
  if (sign > kNegative) return false;
  Int128 value = 0;
  for (; !reader.rest().empty(); exponent -= 4) {
    const int digit = reader.Number<int16_t>();
    value += exponent >= 0 ? digit * PowerOfTen(exponent)
                           : digit / static_cast<int>(PowerOfTen(-exponent));
  }
  out.Exact(sign == kNegative ? -value : value);
  return true;
}

void AppendHexBytes(std::string_view text, ColumnWriter& out) {
  const auto nibble = [](char digit) { return digit <= '9' ? digit - '0' : digit - 'a' + 10; };
  std::array<char, 256> piece{};
  for (text.remove_prefix(2); text.size() >= 2;) {
    const size_t count = std::min(piece.size(), text.size() / 2);
    for (size_t i = 0; i < count; ++i)
      piece[i] = static_cast<char>(nibble(text[2 * i]) << 4 | nibble(text[(2 * i) + 1]));
    out.AppendText({piece.data(), count});
    text.remove_prefix(2 * count);
  }
  out.EndValue();
}

void AppendUuid(std::string_view bytes, ColumnWriter& out) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::array<char, 36> text{};
  char* at = text.data();
  for (int i = 0; const uint8_t byte : bytes.substr(0, 16)) {
    if (i == 4 || i == 6 || i == 8 || i == 10) *at++ = '-';
    *at++ = kDigits[byte >> 4];
    *at++ = kDigits[byte & 15];
    ++i;
  }
  out.Text({text.data(), text.size()});
}

template <typename Number>
bool AppendParsed(std::string_view text, ColumnWriter& out) {
  const std::optional<Number> number = ParseNumber<Number>(text);
  if (!number) return false;
  std::is_integral_v<Number> ? out.Exact(*number) : out.Real(*number);
  return true;
}

bool AppendScalarText(const ColumnForm& form, std::string_view text, ColumnWriter& out) {
  switch (form.kind) {
    using enum ColumnForm::Kind;
    case kBool:
      out.Flag(text == "t");
      return true;
    case kInteger:
      return AppendParsed<int64_t>(text, out);
    case kFloat:
      return AppendParsed<float>(text, out);
    case kDouble:
      return AppendParsed<double>(text, out);
    case kDecimal:
      return AppendDecimalText(text, out);
    case kDate:
      if (text.ends_with('y')) return AppendInfinity<int32_t>(text[0] == '-', out);
      out.Exact(TakeDays(text));
      return true;
    case kTimestamp:
      return text.ends_with('y') ? AppendInfinity<int64_t>(text[0] == '-', out)
                                 : AppendTimestampText(text, out);
    case kBytes:
      AppendHexBytes(text, out);
      return true;
    default:
      out.Text(text);
      return true;
  }
}

// Gives each item of such as {1,NULL,"a \"b\""} to `take`, for as long as that gives true. The text
// starts with the bounds unless those start at 1, and then it gives false, as for more dimensions.
template <typename Take>
bool ForEachItem(std::string_view text, char delimiter, const Take& take) {
  if (!text.starts_with('{') || text.starts_with("{{")) return false;
  std::string unescaped;
  for (size_t at = 1; at + 1 < text.size(); ++at) {
    std::optional<std::string_view> item;
    if (text[at] == '"') {
      unescaped.clear();
      for (++at; text.at(at) != '"'; ++at) unescaped += text.at(text[at] == '\\' ? ++at : at);
      item = unescaped;
      ++at;
    } else {
      const std::string_view word(text.begin() + at,
                                  std::find(text.begin() + at, text.end() - 1, delimiter));
      if (word != "NULL") item = word;
      at += word.size();
    }
    if (!take(item)) return false;
  }
  return true;
}

bool AppendArrayText(const ColumnForm& form, std::string_view text, ColumnWriter& out) {
  ColumnWriter& items = out.children()[0];
  const bool fits = ForEachItem(text, form.delimiter, [&](std::optional<std::string_view> item) {
    if (!item) items.Null();
    return !item || AppendScalarText(form, *item, items);
  });
  out.EndValue();
  return fits;
}

template <typename Integer>
bool IsInfinite(Integer value) {
  return value == std::numeric_limits<Integer>::max() ||
         value == std::numeric_limits<Integer>::min();
}

}  // namespace

bool AppendTextValue(const ColumnForm& form, std::string_view text, ColumnWriter& out) {
  return (form.is_list ? AppendArrayText : AppendScalarText)(form, text, out);
}

bool HasOnlyLabels(std::string_view text, bool is_array, const std::vector<std::string>& labels) {
  bool has_only = true;
  const auto check = [&](std::optional<std::string_view> item) {
    return has_only = !item || std::ranges::count(labels, *item) > 0;
  };
  is_array ? ForEachItem(text, ',', check) : check(text);
  return has_only;
}

bool AppendBinaryValue(const ColumnForm& form, std::string_view bytes, ColumnWriter& out) {
  WireReader value(bytes);
  switch (form.binary_type) {
    case 0:
      return AppendTextValue(form, bytes, out);
    case kBoolOid:
      out.Flag(value.Letter() != 0);
      break;
    case kInt2Oid:
      out.Exact(value.Number<int16_t>());
      break;
    case kInt4Oid:
      out.Exact(value.Number<int32_t>());
      break;
    case kOidOid:
      out.Exact(value.Number<uint32_t>());
      break;
    case kInt8Oid:
      out.Exact(value.Number<int64_t>());
      break;
    case kFloat4Oid:
      out.Real(std::bit_cast<float>(value.Number<uint32_t>()));
      break;
    case kFloat8Oid:
      out.Real(std::bit_cast<double>(value.Number<uint64_t>()));
      break;
    case kNumericOid:
      return AppendDecimalBytes(bytes, form.scale, out);
    case kDateOid: {
      const auto days = value.Number<int32_t>();
      if (IsInfinite(days)) return AppendInfinity<int32_t>(days < 0, out);
      out.Exact(days + kDaysTo2000);
      break;
    }
    case kTimestampOid:
    case kTimestampTzOid: {
      const auto micros = value.Number<int64_t>();
      return IsInfinite(micros)
                 ? AppendInfinity<int64_t>(micros < 0, out)
                 : AppendMicros(Int128{micros} + Int128{kDaysTo2000 * kMicrosInDay}, out);
    }
    case kUuidOid:
      AppendUuid(bytes, out);
      break;
    case kJsonbOid:
      out.Text(bytes.substr(1));  // After the version of its form.
      break;
    default:
      out.Text(bytes);
  }
  return true;
}

}  // namespace weir::mirror
