#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/varint.h"

// Sums that lose nothing, so that what is taken away cancels exactly what was added, in any order,
// doubles too. A sum is a list of terms. Whole numbers count in ones, and doubles in 2^-1074.
namespace weir::query {

// Stands for `value` times 2^(32 `place`), or for that many of a special double.
struct Term {
  static constexpr int kNan = 78;
  static constexpr int kInfinity = 79;
  static constexpr int kMinusInfinity = 80;

  int place;
  Int128 value;

  static Term Of(double number);
  // Encodes it with the number of the sum that it is part of.
  void Append(size_t sum, std::string& out) const;
};

// Calls `add` with one or two terms that are `term` times `weight`.
template <typename Add>
void Multiply(Term term, int64_t weight, const Add& add) {
  Int128 product = 0;
  if (!__builtin_mul_overflow(term.value, Int128{weight}, &product))
    return add(Term{term.place, product});
  add(Term{term.place, static_cast<Int128>(static_cast<uint64_t>(term.value)) * weight});
  add(Term{term.place + 2, (term.value >> 64) * weight});
}

class ExactSum {
 public:
  void Clear();
  void Add(Term term);

  // Empty if it does not fit.
  std::optional<Int128> ToInteger() const;
  // Rounds to the nearest.
  double ToDouble() const;
  void AppendTerms(size_t sum, std::string& out) const;

 private:
  // Each of its places from `low` to `high` holds 32 bits, and the highest is not 0.
  struct Digits {
    std::array<Int128, Term::kNan> at;
    int low = 0;
    int high = -1;
    bool is_negative = false;
  };
  Digits ToDigits() const;

  std::array<Int128, Term::kMinusInfinity + 1> places_{};
  int low_ = Term::kNan;  // The lowest place in use, the special ones aside.
  int high_ = -1;
};

}  // namespace weir::query
