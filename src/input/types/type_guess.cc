#include "input/types/type_guess.h"

#include <arrow/type.h>

#include "base/text.h"
#include "input/types/text_times.h"

namespace weir::input {
namespace {

// What at least one value has.
enum Trait : uint16_t {
  kSureNumber = 1,
  kTimeOfDay = 2,
  kNanoseconds = 4,
  kNoZone = 8,
  kTrue = 16,
  kFalse = 32,
  kLikelyBoolean = 64,
  kJsonText = 128,
  kDoubtfulNumber = 256,
  kBareExponent = 512,     // As in the code 12E3.
  kQuotedNullWord = 1024,  // Or an empty text in quotes.
};

bool MayStartNumber(char c) {
  return (c >= '+' && c <= '9') || c == '(' || c == '\xE2' || (c | 0x20) == 'n' ||
         (c | 0x20) == 'i';
}

}  // namespace

void TypeGuess::Sighting::Add(std::string_view value, const Whereabouts& where) {
  constexpr size_t kMostBytes = 256;
  if (count++ > 0) return;
  text = Leading(value, kMostBytes);
  place = where();
}

void TypeGuess::Sighting::Merge(const Sighting& later) {
  if (count == 0) {
    *this = later;
  } else {
    count += later.count;
  }
}

std::string TypeGuess::Sighting::ToString() const { return Concat(Quoted(text), " (", place, ")"); }

void TypeGuess::Readings::Merge(const Readings& later) {
  only[0].Merge(later.only[0]);
  only[1].Merge(later.only[1]);
  either.Merge(later.either);
}

bool TypeGuess::ObserveNumber(std::string_view text, Written written, const Whereabouts& where) {
  if (written == Written::kJsonLiteral ||
      std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; })) {
    const NumberFit fit = NumberFit::Of(text);
    for (NumberFit& all : fits_) all.Add(fit);
    traits_ |= kSureNumber;
    return true;
  }
  if (!MayStartNumber(text[0])) return false;
  const std::array readings = {ReadNumber(text, Marks::kPoint), ReadNumber(text, Marks::kComma)};
  for (size_t i = 0; i < readings.size(); ++i) {
    const auto& reading = readings[i];
    if (!reading) continue;
    fits_[i].Add(NumberFit::Of(reading->text));
    if (reading->is_doubtful) traits_ |= kDoubtfulNumber;
    if (!reading->is_doubtful && written != Written::kJsonString) traits_ |= kSureNumber;
    if (!readings[1 - i]) marks_.only[i].Add(text, where);
  }
  const auto& [point, comma] = readings;
  if (point && text.find_first_not_of("0123456789E") == std::string_view::npos)
    traits_ |= kBareExponent;
  if (point && comma && point->text != comma->text)
    (text.find(',') != std::string_view::npos ? marks_.either : plain_or_grouped_).Add(text, where);
  return point || comma;
}

bool TypeGuess::ObserveMoment(std::string_view text, const Whereabouts& where) {
  const std::optional<TextMoment> moment = ReadMoment(text);
  if (!moment) return false;
  if (moment->has_time) traits_ |= kTimeOfDay;
  if (moment->nanos % 1000 != 0) traits_ |= kNanoseconds;
  if (!moment->has_zone) traits_ |= kNoZone;
  if (moment->day_first == moment->month_first) return true;
  (!moment->month_first ? orders_.only[0] : (!moment->day_first ? orders_.only[1] : orders_.either))
      .Add(text, where);
  return true;
}

void TypeGuess::Observe(std::string_view text, Written written, const Whereabouts& where) {
  const bool is_json_text = written == Written::kJsonString;
  if (is_json_text) traits_ |= kJsonText;
  text = Trim(text);
  if (text.empty() && written != Written::kBare) traits_ |= kQuotedNullWord;
  if (text.empty() || IsSpreadsheetError(text)) return;
  if (IsNullWord(text)) {
    if (written == Written::kBare) null_words_.Add(text, where);
    if (written != Written::kBare) traits_ |= kQuotedNullWord;
    return;
  }
  const std::optional<BooleanWord> boolean =
      is_json_text || text[0] <= '9' ? std::nullopt : ReadBoolean(text);
  if (boolean && boolean->kind != BooleanWord::kOther) {
    traits_ |= boolean->value ? kTrue : kFalse;
    if (boolean->kind == BooleanWord::kLikely) traits_ |= kLikelyBoolean;
    booleans_.Add(text, where);
  } else if (ObserveNumber(text, written, where)) {
    // JSON has no other way to write NaN.
    (is_json_text && !IsSpecialNumber(text) ? words_ : numbers_).Add(text, where);
  } else {
    (ObserveMoment(text, where) ? moments_ : words_).Add(text, where);
  }
}

void TypeGuess::Merge(const TypeGuess& later) {
  for (const auto part :
       {&TypeGuess::numbers_, &TypeGuess::moments_, &TypeGuess::booleans_, &TypeGuess::words_,
        &TypeGuess::null_words_, &TypeGuess::plain_or_grouped_}) {
    (this->*part).Merge(later.*part);
  }
  fits_[0].Add(later.fits_[0]);
  fits_[1].Add(later.fits_[1]);
  marks_.Merge(later.marks_);
  orders_.Merge(later.orders_);
  traits_ |= later.traits_;
}

bool TypeGuess::shows(DecimalMark mark) const {
  const size_t own = mark == DecimalMark::kPoint ? 0 : 1;
  return marks_.only[own] && !marks_.only[1 - own] && numbers_.count > words_.count &&
         (traits_ & kSureNumber) != 0;
}

const TypeGuess::Sighting* TypeGuess::odd_word() const {
  const int64_t typed = numbers_.count + moments_.count + booleans_.count;
  const bool is_uniform = typed == std::max({numbers_.count, moments_.count, booleans_.count});
  return words_.count == 1 && typed > 1 && is_uniform && (traits_ & kJsonText) == 0 ? &words_
                                                                                    : nullptr;
}

Result<Marks> TypeGuess::DecideMarks(const FormRules& rules, bool doubts_points) const {
  if (rules.decimal_mark != DecimalMark::kDetect)
    return rules.decimal_mark == DecimalMark::kPoint ? Marks::kPoint : Marks::kComma;
  const auto& [point, comma] = marks_.only;
  if (point && comma) {
    return InvalidInput("it has a decimal point in ", point.ToString(), ", but a decimal comma in ",
                        comma.ToString(), "; correct one, or give ", Option("decimal_mark"),
                        " and ", Option("bad_rows"));
  }
  if (point || comma) return point ? Marks::kPoint : Marks::kComma;
  const Sighting& unclear = marks_.either || !doubts_points ? marks_.either : plain_or_grouped_;
  if (!unclear) return doubts_points ? Marks::kNone : Marks::kPointOnly;
  return InvalidInput(unclear.ToString(),
                      " may have thousands or a fraction, and no other value tells; ", "give ",
                      Option("decimal_mark", "point"), " or ", Option("decimal_mark", "comma"));
}

Result<DateOrder> TypeGuess::DecideDateOrder(const FormRules& rules) const {
  if (rules.date_order != DateOrder::kDetect) return rules.date_order;
  const auto& [day, month] = orders_.only;
  if (day && month) {
    return InvalidInput("it has the day first in ", day.ToString(), ", but the month first in ",
                        month.ToString(), "; correct one, or give ", Option("date_order"), " and ",
                        Option("bad_rows"));
  }
  if (day || month) return day ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  if (!orders_.either) return DateOrder::kDetect;
  return InvalidInput(orders_.either.ToString(),
                      " may have the day or the month first, and no other value tells; ", "give ",
                      Option("date_order", "dmy"), " or ", Option("date_order", "mdy"));
}

Result<ValueForm> TypeGuess::DecideKnown(const std::shared_ptr<arrow::DataType>& known,
                                         const FormRules& rules) const {
  ValueForm form{known};
  const arrow::Type::type id = known->id();
  if (id == arrow::Type::DATE32 || id == arrow::Type::TIMESTAMP)
    ARROW_RETURN_NOT_OK(DecideDateOrder(rules).Value(&form.date_order));
  if (!arrow::is_numeric(id) && !arrow::is_decimal(id)) return form;
  form.keeps_digits = rules.was_guessed;
  form.is_identity = rules.was_guessed && rules.is_identity;
  // Among integers, 1.000 is more likely a thousand.
  ARROW_ASSIGN_OR_RAISE(
      form.marks,
      DecideMarks(rules, rules.doubts_points || (arrow::is_integer(id) && !rules.has_points)));
  const NumberFit& fit = fits_[form.marks == Marks::kComma ? 1 : 0];
  if (!arrow::is_integer(id) ||
      fit.has(id == arrow::Type::INT32 ? NumberFit::kStoredInt : NumberFit::kStoredLong))
    return form;
  if (fit.has(NumberFit::kStoredLong)) {
    if (rules.may_become_long) form.type = arrow::int64();
  } else if (rules.may_become_double && fit.has(NumberFit::kDouble)) {
    form.type = arrow::float64();
  }
  return form;
}

Status TypeGuess::GuessNumber(const FormRules& rules, Verdict& verdict) const {
  const auto& [point, comma] = marks_.only;
  if ((point && (comma || rules.decimal_mark == DecimalMark::kComma)) ||
      (comma && rules.decimal_mark == DecimalMark::kPoint)) {
    if (point && comma)
      verdict.warning = Concat("it has both ", point.ToString(), " and ", comma.ToString());
    if (!point || !comma)
      verdict.warning = Concat((point ? point : comma).ToString(), " has another decimal mark");
    return Status::OK();
  }
  // Codes are strings whichever way they are read.
  if (std::ranges::all_of(fits_,
                          [](const NumberFit& fit) { return fit.holders < NumberFit::kLong; }))
    return Status::OK();
  const bool is_unsaid = rules.decimal_mark == DecimalMark::kDetect;
  if (comma && is_unsaid && rules.has_points) {
    verdict.warning = Concat(comma.ToString(), " has a comma, where other columns have points");
    return Status::OK();
  }
  if (rules.is_identity && (traits_ & kDoubtfulNumber) != 0) return Status::OK();
  verdict.is_provisional = ((traits_ & kSureNumber) == 0 && is_unsaid) ||
                           ((traits_ & kBareExponent) != 0 && fits_[0].scale == 0 && !comma);
  if (verdict.is_provisional) return Status::OK();
  verdict.form.is_identity = rules.is_identity;
  ARROW_ASSIGN_OR_RAISE(verdict.form.marks, DecideMarks(rules, rules.doubts_points));
  const NumberFit& fit = fits_[verdict.form.marks == Marks::kComma ? 1 : 0];
  if (fit.has(NumberFit::kLong)) {
    verdict.form.type = arrow::int64();
  } else if (fit.has(NumberFit::kDouble) && !rules.is_identity) {
    verdict.form.type = arrow::float64();
  } else if (fit.has(NumberFit::kDecimal) && (fit.scale == 0 || !rules.is_identity)) {
    // Hudi cannot widen a decimal, so later fractions get room.
    constexpr int kDigits = arrow::Decimal128Type::kMaxPrecision;
    const int room = fit.scale > 0 ? std::min(12, (kDigits - fit.whole_digits) / 2) : 0;
    verdict.form.type = arrow::decimal128(kDigits, std::max(fit.scale, room));
  } else if (fit.has(NumberFit::kDouble)) {
    verdict.warning =
        "it is a key or partition column, and as numbers 1.1 and 1.10 would be the same";
  }
  return Status::OK();
}

Status TypeGuess::GuessMoment(const FormRules& rules, Verdict& verdict) const {
  if (rules.needs_zones && (traits_ & kNoZone) != 0) return Status::OK();
  const auto& [day, month] = orders_.only;
  if (day && month && rules.date_order == DateOrder::kDetect) {
    verdict.warning = Concat("it has both ", day.ToString(), " and ", month.ToString());
  } else if ((traits_ & kNanoseconds) != 0) {
    verdict.warning = "some of its times are finer than the microseconds that a timestamp has";
  } else {
    ARROW_ASSIGN_OR_RAISE(verdict.form.date_order, DecideDateOrder(rules));
    verdict.form.type = (traits_ & kTimeOfDay) != 0
                            ? arrow::timestamp(arrow::TimeUnit::MICRO, "UTC")
                            : arrow::date32();
  }
  return Status::OK();
}

Result<TypeGuess::Verdict> TypeGuess::Decide(const std::shared_ptr<arrow::DataType>& known,
                                             const FormRules& rules) const {
  if (known != nullptr) {
    ARROW_ASSIGN_OR_RAISE(ValueForm form, DecideKnown(known, rules));
    return Verdict{std::move(form)};
  }
  Verdict verdict{{.type = arrow::utf8(), .is_guessed = true}};
  std::array kinds = {&numbers_, &moments_, &booleans_, &words_};
  std::ranges::stable_sort(kinds, std::greater(), &Sighting::count);
  const Sighting* most = kinds[0];
  if (!*most) {
    verdict.form.has_no_values = (traits_ & (kJsonText | kQuotedNullWord)) == 0;
    if (verdict.form.has_no_values && null_words_) {
      return InvalidInput("it has nothing but ", null_words_.ToString(),
                          ", which may be null or text; give ", Option("null", null_words_.text),
                          ", or its type with ", Option("schema"));
    }
    if (verdict.form.has_no_values) verdict.form.type = arrow::null();
    verdict.is_provisional = !verdict.form.has_no_values;
  } else if (*kinds[1] && !rules.passes_over_word) {
    const bool is_plain =
        most == &words_ || (most == &booleans_ && (traits_ & kLikelyBoolean) != 0);
    if (!is_plain && most->count > kinds[1]->count + kinds[2]->count + kinds[3]->count)
      verdict.warning =
          Concat("it has ", kinds[1]->ToString(), " among values such as ", Quoted(most->text));
  } else if (most == &numbers_) {
    ARROW_RETURN_NOT_OK(GuessNumber(rules, verdict));
  } else if (most == &moments_) {
    ARROW_RETURN_NOT_OK(GuessMoment(rules, verdict));
  } else if (most == &booleans_) {
    const bool has_both = (traits_ & kTrue) != 0 && (traits_ & kFalse) != 0;
    const bool is_sure = (traits_ & kLikelyBoolean) == 0 || (has_both && !rules.is_identity);
    if (is_sure) verdict.form.type = arrow::boolean();
    if (!has_both || rules.is_identity) verdict.form.booleans = BooleanWord::kSure;
    verdict.is_provisional = !is_sure;
  }
  return verdict;
}

}  // namespace weir::input
