#pragma once

#include <arrow/type_fwd.h>

#include <array>
#include <functional>

#include "base/errors.h"
#include "input/types/text_numbers.h"
#include "input/types/text_words.h"
#include "weir/input.h"

namespace weir::input {

// Gives the file and line that are being read.
using Whereabouts = std::function<std::string()>;

// How a column's values are read.
struct ValueForm {
  std::shared_ptr<arrow::DataType> type;
  Marks marks = Marks::kPointOnly;
  DateOrder date_order = DateOrder::kDetect;  // With kDetect, no date may depend on the order.
  // A guessed column takes only values that would have led to its type, so that a guess from a part
  // of the input is either right for all of it, or fails.
  bool is_guessed = false;
  BooleanWord::Kind booleans = BooleanWord::kLikely;  // The least sure kind that a guess takes.
  bool is_identity = false;                           // It takes no number that may be a code.
  bool has_no_values = false;                         // It takes only nulls.
  // The type is the table's guess from earlier text, so it takes no number that would lose a digit.
  bool keeps_digits = false;
};

// What bears on a column's form beside its own values.
struct FormRules {
  DateOrder date_order = DateOrder::kDetect;
  DecimalMark decimal_mark = DecimalMark::kDetect;
  bool doubts_points = false;     // The input has decimal commas, or may well have.
  bool has_points = false;        // The input has decimal points.
  bool is_identity = false;       // Values that differ as text must stay different.
  bool needs_zones = false;       // Only what has a zone is taken for a time.
  bool passes_over_word = false;  // Its one word is a bad row, and no reason for a string.
  bool was_guessed = false;       // Its known type was guessed from earlier text.
  bool may_become_long = false;
  bool may_become_double = false;
};

// Finds, from all of a column's values, how they are to be read.
class TypeGuess {
 public:
  // The first of a kind of value.
  struct Sighting {
    int64_t count = 0;
    std::string text;
    std::string place;

    explicit operator bool() const { return count > 0; }
    void Add(std::string_view value, const Whereabouts& where);
    void Merge(const Sighting& later);
    std::string ToString() const;
  };

  struct Verdict {
    ValueForm form;
    bool is_provisional = false;  // More values could make it another type than a string.
    std::string warning;          // Why it is a string, if that may surprise.
  };

  void Observe(std::string_view text, Written written, const Whereabouts& where);
  void Merge(const TypeGuess& later);

  // `known` is null for a new column. Fails if the values can be read in two ways.
  Result<Verdict> Decide(const std::shared_ptr<arrow::DataType>& known,
                         const FormRules& rules) const;

  // Whether it is all numbers, some of which must have that decimal mark.
  bool shows(DecimalMark mark) const;
  // Its only value that is not of its type, if it has such a one among others.
  const Sighting* odd_word() const;

 private:
  // What can be read in two ways: with a point or a comma, with the day or the month first.
  struct Readings {
    std::array<Sighting, 2> only;
    Sighting either;
    void Merge(const Readings& later);
  };

  bool ObserveNumber(std::string_view text, Written written, const Whereabouts& where);
  bool ObserveMoment(std::string_view text, const Whereabouts& where);
  Result<Marks> DecideMarks(const FormRules& rules, bool doubts_points) const;
  Result<DateOrder> DecideDateOrder(const FormRules& rules) const;
  Result<ValueForm> DecideKnown(const std::shared_ptr<arrow::DataType>& known,
                                const FormRules& rules) const;
  Status GuessNumber(const FormRules& rules, Verdict& verdict) const;
  Status GuessMoment(const FormRules& rules, Verdict& verdict) const;

  Sighting numbers_;
  Sighting moments_;
  Sighting booleans_;
  Sighting words_;
  Sighting null_words_;            // Without quotes. In a string they are values.
  std::array<NumberFit, 2> fits_;  // With a point, and with a comma.
  Readings marks_;
  Sighting plain_or_grouped_;  // Such as 1.234, which is not among `marks_.either`.
  Readings orders_;
  // A set of Trait bits.
  unsigned traits_ = 0;
};

}  // namespace weir::input
