#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string_view>

#include "base/errors.h"

// Values that are spelled as text, in CSV or JSON.
namespace weir {

// Whether the text means null in a column that is not a string: NA, null and the like.
bool IsNullWord(std::string_view text);

// Appends the value that `text` spells, to a builder of any type of a table that is not nested.
// Fails rather than round or guess, with a message that has the text but not its place.
Status AppendParsed(std::string_view text, const arrow::DataType& type,
                    arrow::ArrayBuilder& builder);

// Finds the type that can hold each of a column's values without losing a digit or a leading zero.
class TypeGuess {
 public:
  enum Candidate : uint8_t {
    kBoolean = 1,
    kInteger = 2,
    kDouble = 4,
    kLargeInteger = 8,
    kDate = 16,
    kTimestamp = 32,
    kAnyNumber = kInteger | kDouble | kLargeInteger,
    kAny = 63,
  };

  // `allowed` is what the value's form leaves possible, as when JSON has it in quotes.
  void Observe(std::string_view text, unsigned allowed = kAny);

  // Call it after the last value.
  void RuleOut(Candidate candidate) {
    if (candidates_ != kAny) candidates_ &= ~unsigned{candidate};
  }

  // A string, if nothing narrower fits or there was no value.
  std::shared_ptr<arrow::DataType> type() const;

 private:
  unsigned candidates_ = kAny;
};

}  // namespace weir
