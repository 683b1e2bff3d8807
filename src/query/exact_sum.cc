#include "query/exact_sum.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace weir::query {
namespace {

constexpr int kPlaceBits = 32;
constexpr int kFractionBits = 52;
constexpr int kLeastExponent = -1074;

}  // namespace

Term Term::Of(double number) {
  if (!std::isfinite(number))
    return {std::isnan(number) ? kNan : number > 0 ? kInfinity : kMinusInfinity, 1};
  const auto bits = std::bit_cast<uint64_t>(std::abs(number));
  const auto exponent = static_cast<int>(bits >> kFractionBits);
  const uint64_t one = uint64_t{1} << kFractionBits;
  const Int128 digits = (bits & (one - 1)) | (exponent > 0 ? one : 0);
  const int shift = std::max(exponent - 1, 0);
  return {shift / kPlaceBits,
          (number < 0 ? -digits : digits) * (Int128{1} << (shift % kPlaceBits))};
}

void Term::Append(size_t sum, std::string& out) const {
  if (value == 0) return;
  AppendVarint(sum, out);
  AppendVarint(place, out);
  AppendVarint(value, out);
}

void ExactSum::Clear() {
  for (int place = low_; place <= high_; ++place) places_[place] = 0;
  places_[Term::kNan] = places_[Term::kInfinity] = places_[Term::kMinusInfinity] = 0;
  low_ = Term::kNan;
  high_ = -1;
}

// A place takes 64 bits of a term, so that no number of them can overflow it.
void ExactSum::Add(Term term) {
  if (term.place < Term::kNan && term.value != static_cast<int64_t>(term.value)) {
    Add({term.place + 2, term.value >> 64});
    term.value = static_cast<uint64_t>(term.value);
  }
  places_.at(term.place) += term.value;
  if (term.place >= Term::kNan) return;
  low_ = std::min(low_, term.place);
  high_ = std::max(high_, term.place);
}

ExactSum::Digits ExactSum::ToDigits() const {
  Digits digits;
  for (const int sign : {1, -1}) {
    digits.low = low_;
    digits.high = low_ - 1;
    digits.is_negative = sign < 0;
    Int128 carry = 0;
    for (int place = low_; place <= high_ || (carry != 0 && carry != -1); ++place) {
      carry += sign * places_[place];
      digits.at.at(place) = static_cast<uint32_t>(carry);
      if (digits.at[place] != 0) digits.high = place;
      carry >>= kPlaceBits;
    }
    if (carry == 0) break;
  }
  return digits;
}

std::optional<Int128> ExactSum::ToInteger() const {
  if (high_ <= 0) return places_[0];
  const Digits digits = ToDigits();
  Int128 size = 0;
  for (int place = digits.high; place >= 0; --place) {
    if (size >> (127 - kPlaceBits) != 0) return std::nullopt;
    size = (size << kPlaceBits) | (place >= digits.low ? digits.at[place] : 0);
  }
  return digits.is_negative ? -size : size;
}

double ExactSum::ToDouble() const {
  const bool has_plus = places_[Term::kInfinity] != 0;
  const bool has_minus = places_[Term::kMinusInfinity] != 0;
  if (places_[Term::kNan] != 0 || (has_plus && has_minus))
    return std::numeric_limits<double>::quiet_NaN();
  if (has_plus || has_minus) return (has_plus ? 1 : -1) * std::numeric_limits<double>::infinity();
  const Digits digits = ToDigits();
  const int last = std::max(digits.high - 2, digits.low);
  Uint128 leading = 0;
  for (int place = digits.high; place >= last; --place)
    leading = (leading << kPlaceBits) | digits.at[place];
  // What is left out matters only in that it breaks a tie.
  for (int place = digits.low; place < last; ++place) leading |= digits.at[place] != 0 ? 1 : 0;
  const double size =
      std::ldexp(static_cast<double>(leading), (kPlaceBits * last) + kLeastExponent);
  return digits.is_negative ? -size : size;
}

void ExactSum::AppendTerms(size_t sum, std::string& out) const {
  for (int place = Term::kNan; place <= Term::kMinusInfinity; ++place)
    Term{place, places_[place]}.Append(sum, out);
  if (high_ <= 0) return Term{0, places_[0]}.Append(sum, out);
  const Digits digits = ToDigits();
  for (int place = digits.low; place <= digits.high; ++place) {
    Term{place, digits.is_negative ? -digits.at[place] : digits.at[place]}.Append(sum, out);
  }
}

}  // namespace weir::query
