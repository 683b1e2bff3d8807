#include "input/types/text_numbers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"

namespace weir::input {
namespace {

constexpr int kMostDecimalDigits = 38;

bool TakeFront(std::string_view& text, std::string_view front) {
  if (!text.starts_with(front)) return false;
  text.remove_prefix(front.size());
  return true;
}

std::string_view TakeDigits(std::string_view& text) {
  size_t size = 0;
  while (size < text.size() && text[size] >= '0' && text[size] <= '9') ++size;
  const std::string_view digits = text.substr(0, size);
  text.remove_prefix(size);
  return digits;
}

void TakeSign(std::string_view& text, PlainNumber& number) {
  if (text.starts_with('(') && text.ends_with(')')) {
    text = text.substr(1, text.size() - 2);
    number = {"-", true};
  } else if (TakeFront(text, "-") || TakeFront(text, "\u2212")) {
    number.text = "-";
  } else if (TakeFront(text, "+")) {
    number.text = "+";
  } else if (text.ends_with('-')) {
    text.remove_suffix(1);
    number = {"-", true};
  }
}

// Returns the sign between them, which is empty if there are none. Fails if they are uneven.
std::optional<std::string_view> TakeGroups(std::string_view& text, std::string_view first,
                                           std::string_view mark, std::string& out) {
  const std::array<std::string_view, 6> signs = {mark, " ", "\u00A0", "\u202F", "'", "\u2019"};
  const auto* sign = std::ranges::find_if(signs, [&](auto s) { return text.starts_with(s); });
  if (sign == signs.end()) return "";
  if (first.empty() || first.size() > 3 || first[0] == '0') return std::nullopt;
  size_t last = 0;
  while (TakeFront(text, *sign)) {
    const std::string_view group = TakeDigits(text);
    last = group.size();
    if (last != 3 && (last != 2 || *sign != ",")) return std::nullopt;  // India has 12,34,567.
    out += group;
  }
  return last == 3 ? std::optional(*sign) : std::nullopt;
}

std::string_view WithoutPlus(std::string_view plain) {
  return plain.substr(plain.starts_with('+') ? 1 : 0);
}

// A double keeps 15 digits, and 17 if they were printed from one.
bool FitsDouble(std::string_view plain, std::string_view whole, std::string_view fraction) {
  const auto value = ParseNumber<double>(WithoutPlus(plain));
  if (!value || whole.size() + fraction.size() <= 15) return value.has_value();
  std::array<char, 64> given{};
  if (whole.size() + fraction.size() > given.size()) return false;
  std::string_view digits(
      given.data(), std::ranges::copy(fraction, std::ranges::copy(whole, given.data()).out).out);
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  digits = digits.substr(0, digits.find_last_not_of('0') + 1);
  if (digits.size() <= 15 || digits.size() > 19) return digits.size() <= 15;
  const auto is_given = [&](auto... precision) {
    std::array<char, 32> text{};
    std::to_chars(text.begin(), text.end(), std::abs(*value), std::chars_format::scientific,
                  precision...);
    return text[0] == digits[0] &&
           std::string_view(&text[2], digits.size() - 1) == digits.substr(1);
  };
  return is_given() || is_given(static_cast<int>(digits.size()) - 1);
}

}  // namespace

bool IsSpecialNumber(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  return text == "NaN" || text == "nan" || text == "Infinity" || text == "infinity" ||
         text == "inf" || text == "Inf";
}

std::optional<PlainNumber> ReadNumber(std::string_view text, Marks marks) {
  if (IsSpecialNumber(text)) return PlainNumber{std::string(WithoutPlus(text))};
  if (marks < Marks::kPoint &&
      text.find_first_of(marks == Marks::kNone ? ".," : ",") != std::string_view::npos)
    return std::nullopt;
  PlainNumber number;
  TakeSign(text, number);
  const std::string_view first = TakeDigits(text);
  number.text += first;
  const auto sign = TakeGroups(text, first, marks == Marks::kComma ? "." : ",", number.text);
  if (!sign) return std::nullopt;
  std::string_view fraction;
  if (TakeFront(text, marks == Marks::kComma ? "," : ".")) {
    fraction = TakeDigits(text);
    if (fraction.empty()) return std::nullopt;
    number.text.append(".").append(fraction);
  }
  if (first.empty() && fraction.empty()) return std::nullopt;
  number.is_doubtful |=
      fraction.empty() && (*sign == " " || (*sign == "." && number.text.size() > first.size() + 4));
  if (text.empty()) return number;
  number.text += text;
  if (!TakeFront(text, "e") && !TakeFront(text, "E")) return std::nullopt;
  if (!TakeFront(text, "-")) TakeFront(text, "+");
  return !TakeDigits(text).empty() && text.empty() ? std::optional(number) : std::nullopt;
}

NumberFit NumberFit::Of(std::string_view plain) {
  std::string_view rest = plain;
  const bool has_plus = TakeFront(rest, "+");
  TakeFront(rest, "-");
  if (IsSpecialNumber(rest))
    return {rest.size() == 3 && rest[1] == 'a' ? unsigned{kStoredInt | kStoredLong | kDouble}
                                               : unsigned{kDouble}};
  const std::string_view whole = TakeDigits(rest);
  const std::string_view fraction = TakeFront(rest, ".") ? TakeDigits(rest) : "";
  const bool is_integer = fraction.empty() && rest.empty();
  NumberFit fit{0, static_cast<int>(std::min<size_t>(whole.size(), 100)),
                static_cast<int>(std::min<size_t>(fraction.size(), 100))};
  const std::optional<int64_t> integer = PlainToInteger(plain);
  if (integer)
    fit.holders = std::in_range<int32_t>(*integer) ? kStoredInt | kStoredLong : kStoredLong;
  if ((whole.size() > 1 && whole[0] == '0') || (has_plus && is_integer)) return fit;
  if (integer && is_integer) fit.holders |= kLong;
  if (is_integer ? whole.size() <= 15 : FitsDouble(plain, whole, fraction)) fit.holders |= kDouble;
  if (rest.empty() && fit.whole_digits + fit.scale <= kMostDecimalDigits) fit.holders |= kDecimal;
  return fit;
}

void NumberFit::Add(const NumberFit& other) {
  holders &= other.holders;
  whole_digits = std::max(whole_digits, other.whole_digits);
  scale = std::max(scale, other.scale);
  if (whole_digits + scale > kMostDecimalDigits) holders &= ~unsigned{kDecimal};
}

bool LooksLikeCode(std::string_view plain) {
  const bool has_plus = TakeFront(plain, "+");
  const bool has_minus = TakeFront(plain, "-");
  const std::string_view whole = TakeDigits(plain);
  if ((whole.size() > 1 && whole[0] == '0') || (has_plus && plain.empty())) return true;
  return !has_minus && TakeFront(plain, "E") && !TakeDigits(plain).empty();
}

bool SurvivesAsDouble(std::string_view plain) {
  if (IsSpecialNumber(plain)) return true;
  std::string_view rest = WithoutPlus(plain);
  TakeFront(rest, "-");
  const std::string_view whole = TakeDigits(rest);
  const std::string_view fraction = TakeFront(rest, ".") ? TakeDigits(rest) : "";
  return FitsDouble(plain, whole, fraction);
}

std::optional<int64_t> PlainToInteger(std::string_view plain) {
  plain = WithoutPlus(plain);
  if (std::ranges::none_of(plain, [](char c) { return c == 'e' || c == 'E'; })) {
    const size_t point = plain.find('.');
    if (point != std::string_view::npos &&
        plain.find_first_not_of('0', point + 1) != std::string_view::npos)
      return std::nullopt;
    return ParseNumber<int64_t>(plain.substr(0, point));
  }
  // From 12 digits on, a spreadsheet shows an exponent in the place of digits that it drops.
  constexpr int kMostDigitsOfExponents = 11;
  const auto value = PlainToDecimal(plain, kMostDigitsOfExponents, 0);
  return value ? std::optional(static_cast<int64_t>(*value)) : std::nullopt;
}

std::optional<arrow::Decimal128> PlainToDecimal(std::string_view plain, int precision, int scale) {
  std::string_view rest = WithoutPlus(plain);
  const bool is_negative = TakeFront(rest, "-");
  const std::string_view whole = TakeDigits(rest);
  const std::string_view fraction = TakeFront(rest, ".") ? TakeDigits(rest) : "";
  std::optional<int16_t> exponent = 0;
  if (TakeFront(rest, "e") || TakeFront(rest, "E")) {
    exponent = ParseNumber<int16_t>(WithoutPlus(std::exchange(rest, {})));
  }
  if (!exponent || !rest.empty() || whole.size() + fraction.size() == 0) return std::nullopt;
  // The digits that count, and then zeros.
  const int64_t places = std::ssize(whole) + *exponent + scale;
  arrow::Decimal128 value;
  int digits = 0;
  for (int64_t i = 0; i < std::max(places, std::ssize(whole) + std::ssize(fraction)); ++i) {
    const int64_t in_fraction = i - std::ssize(whole);
    const int digit = in_fraction < 0
                          ? whole[i] - '0'
                          : (in_fraction < std::ssize(fraction) ? fraction[in_fraction] - '0' : 0);
    if (digit == 0 && (digits == 0 || i >= places)) continue;
    if (i >= places || ++digits > precision) return std::nullopt;
    value = (value * 10) + digit;
  }
  return is_negative ? arrow::Decimal128(-value) : value;
}

}  // namespace weir::input
