#pragma once

#include <arrow/util/decimal.h>

#include <optional>
#include <string>
#include <string_view>

namespace weir::input {

// Which of '.' and ',' a column's numbers may have, and as what.
enum class Marks : uint8_t {
  kNone,
  kPointOnly,
  kPoint,  // 1,234.5
  kComma,  // 1.234,5
};

struct PlainNumber {
  std::string text;  // As from_chars takes it, but for a leading '+'.
  // Whether it could as well be a code or a note, as "(1)", "555 123 456" and "10.100.200.250"
  // could.
  bool is_doubtful = false;
};

// Takes out groups of thousands, and brings the sign to the front. `text` must be trimmed.
std::optional<PlainNumber> ReadNumber(std::string_view text, Marks marks);

// NaN or an infinity.
bool IsSpecialNumber(std::string_view text);

// What can hold a number, or all those of a column, without losing a digit.
struct NumberFit {
  enum Holder : uint8_t {
    // For a column that has this type already, so that "007" and "7.0" are 7.
    kStoredInt = 1,
    kStoredLong = 2,
    // For a new column, in which "007" and "+47" are codes.
    kLong = 4,
    kDouble = 8,
    kDecimal = 16,
  };

  unsigned holders = kStoredInt | kStoredLong | kLong | kDouble | kDecimal;
  int whole_digits = 0;
  int scale = 0;

  static NumberFit Of(std::string_view plain);
  void Add(const NumberFit& other);
  bool has(Holder holder) const { return (holders & holder) != 0; }
};

// Whether it is written as a code is, and so as a number would lose something: "007", "+47" or
// "12E3".
bool LooksLikeCode(std::string_view plain);

// Whether a double gives back all of its digits.
bool SurvivesAsDouble(std::string_view plain);

// These fail rather than round.
std::optional<int64_t> PlainToInteger(std::string_view plain);
std::optional<arrow::Decimal128> PlainToDecimal(std::string_view plain, int precision, int scale);

}  // namespace weir::input
