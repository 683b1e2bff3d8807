#include "hudi/keys/time_ranges.h"

#include <arrow/type.h>

#include <format>
#include <set>

#include "base/text.h"
#include "hudi/keys/time_folders.h"
#include "hudi/keys/value_text.h"

namespace weir::hudi {
namespace {

namespace chrono = std::chrono;

// Before this, Java's calendars and zones disagree with ours and with each other.
constexpr chrono::sys_days kFirstSureDay = chrono::year(1900) / 1 / 1;

// A null is taken for the number 1, in a unit of up to a day.
bool MayHoldNulls(const DatePattern::Span& span) {
  return span.begin <= TimePoint(chrono::days(1)) && span.end > TimePoint();
}

Int128 DivideUp(Int128 number, Int128 by) { return (number / by) + (number % by > 0 ? 1 : 0); }

// Hudi cuts a number to milliseconds towards zero, and Spark's row writer cuts it downwards.
sql::ValueRange NumbersIn(const DatePattern::Span& span, chrono::nanoseconds unit) {
  constexpr Int128 kNanosInMilli = 1'000'000;
  const auto nanos = [](TimePoint time) { return time.time_since_epoch().count() * kNanosInMilli; };
  const Int128 cut = span.begin <= TimePoint() ? kNanosInMilli - 1 : 0;
  return {DivideUp(nanos(span.begin) - cut, unit.count()),
          DivideUp(nanos(span.end), unit.count()) - 1};
}

// The texts that start with a sign or a zero.
sql::ValueRange SignedOrPadded() { return {std::string("+"), std::string("0\xFF")}; }

// The texts that start with `head` and then a day from `first` to `last`, with or without its zero.
void AddTextsOfDays(const std::string& head, unsigned first, unsigned last,
                    std::vector<sql::ValueRange>& ranges) {
  ranges.push_back({std::format("{}{:02}", head, first), std::format("{}{:02}\xFF", head, last)});
  for (unsigned day = first; day <= std::min(last, 9U); ++day) {
    const std::string start = Concat(head, day);
    ranges.push_back({start, start + "/\xFF"});  // These two leave out what goes on with a digit.
    ranges.push_back({start + ":", start + "\xFF"});
  }
}

}  // namespace

std::optional<TimeRanges> TimeRanges::Make(const Properties& properties) {
  const std::string output = TimeSetting(properties, "output.dateformat");
  Result<DatePattern> pattern = DatePattern::Compile(output, DatePattern::Use::kWriting);
  if (output.empty() || !pattern.ok()) return std::nullopt;
  TimeRanges ranges;
  ranges.output_ = std::move(*pattern);
  ranges.depth_ = 1 + std::ranges::count(output, '/');

  const std::string zone = TimeZoneSetting(properties, "output.timezone");
  if (!zone.empty()) ranges.output_zone_ = TimeZone::Find(zone);
  ranges.has_fixed_offset_ = zone == "UTC" || zone.starts_with("GMT");

  const std::string type = TimeSetting(properties, "timestamp.type");
  const std::string unit = TimeSetting(properties, "timestamp.scalar.time.unit");
  // Version 6 does not record the type, and no version records the unit.
  if (type.empty() || (type == "SCALAR" && unit.empty())) {
    using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
    ranges.units_ = {1ns, 1us, 1ms, 1s, 1min, 1h, 24h};
  } else if (const auto known = UnitOfNumbers(type, unit)) {
    ranges.units_ = {*known};
  }

  const std::string input = TimeSetting(properties, "input.dateformat");
  const Result<DatePattern> text = DatePattern::Compile(input, DatePattern::Use::kReading);
  if ((type.empty() || type == "DATE_STRING" || type == "MIXED") && text.ok() &&
      input.find(',') == std::string::npos &&
      TimeSetting(properties, "input.dateformat.list.delimiter.regex").empty()) {
    ranges.separators_ = text->LeadingDate();
    ranges.keeps_clock_of_text_ = ranges.output_zone_ && input.find('Z') == std::string::npos &&
                                  zone == TimeZoneSetting(properties, "input.timezone");
  }
  return ranges;
}

sql::Bounds TimeRanges::BoundsOf(std::string_view folder, const arrow::DataType& type) const {
  const std::optional<DatePattern::Span> local = output_.SpanOf(folder);
  if (!local || local->begin < kFirstSureDay) return {};
  if (type.id() != arrow::Type::STRING) return OfNumbers(*local, type);
  sql::Bounds bounds = units_.size() == 1 ? OfNumerals(*local) : OfTexts(*local);
  // Spark may read the folder's name as the column's value, and write that back.
  bounds.ranges.push_back({std::string(folder), Concat(folder, "\xFF")});
  return bounds;
}

DatePattern::Span TimeRanges::InUtc(DatePattern::Span local) const {
  constexpr chrono::hours kFarthestZone(15);
  if (!output_zone_) return {local.begin - kFarthestZone, local.end + kFarthestZone};
  const auto offsets_near = [&](TimePoint time) {
    return std::minmax({output_zone_->OffsetAt(time - chrono::days(1)),
                        output_zone_->OffsetAt(time + chrono::days(1))});
  };
  // A writer's rules for a region may be older or newer than ours.
  const chrono::hours doubt(has_fixed_offset_ ? 0 : 3);
  return {local.begin - offsets_near(local.begin).second - doubt,
          local.end - offsets_near(local.end).first + doubt};
}

sql::Bounds TimeRanges::OfNumbers(DatePattern::Span local, const arrow::DataType& type) const {
  using arrow::Type;
  std::set<chrono::nanoseconds> units(units_.begin(), units_.end());
  if (type.id() == Type::TIMESTAMP) {
    // A writer may take a timestamp for the time that it is, and Spark holds it in microseconds.
    units.insert({LengthOfUnit(type), chrono::microseconds(1)});
  } else if (type.id() != Type::INT32 && type.id() != Type::INT64 && type.id() != Type::DATE32) {
    return {};
  }
  if (units.empty()) return {};
  const DatePattern::Span span = InUtc(local);
  sql::Bounds bounds{units_.empty() || MayHoldNulls(span), {}};
  for (const chrono::nanoseconds unit : units) {
    sql::ValueRange range = NumbersIn(span, unit);
    if (range.min <= range.max) bounds.ranges.push_back(std::move(range));
  }
  return bounds;
}

// Spark SQL's UPDATE turns a column of numbers into one of text, which sorts by its characters.
sql::Bounds TimeRanges::OfNumerals(DatePattern::Span local) const {
  const DatePattern::Span span = InUtc(local);
  const sql::ValueRange numbers = NumbersIn(span, units_[0]);
  const Int128 least = std::get<Int128>(numbers.min.value_or(Int128{0}));
  const Int128 most = std::get<Int128>(numbers.max.value_or(Int128{0}));
  if (least <= 0 || most < least || most > INT64_MAX) return {};
  const std::string first = Concat(static_cast<int64_t>(least));
  const std::string last = Concat(static_cast<int64_t>(most));
  if (first.size() != last.size() || first[0] != last[0]) return {};
  const std::string exponential = Concat(first.substr(0, 1), ".");  // As a double is printed.
  return {MayHoldNulls(span),
          {SignedOrPadded(), {first, last + "\xFF"}, {exponential, exponential + "\xFF"}}};
}

// Hudi reads 2024-1-5 and 02024-01-05 as it does 2024-01-05, but they sort elsewhere.
sql::Bounds TimeRanges::OfTexts(DatePattern::Span local) const {
  if (!separators_) return {};
  const chrono::days shift(keeps_clock_of_text_ ? 0 : 2);  // From any zone to any other.
  const DatePattern::Span span{local.begin - shift, local.end + shift};
  const chrono::year_month_day first(chrono::floor<chrono::days>(span.begin));
  const chrono::year_month_day last(chrono::ceil<chrono::days>(span.end) - chrono::days(1));
  sql::Bounds bounds{MayHoldNulls({span.begin - chrono::days(1), span.end + chrono::days(1)}),
                     {SignedOrPadded()}};
  const chrono::year_month from = first.year() / first.month();
  const chrono::year_month to = last.year() / last.month();
  for (chrono::year_month month = from; month <= to; month += chrono::months(1)) {
    const auto number = static_cast<unsigned>(month.month());
    const int least_digits = number < 10 && !separators_->after_month.empty() ? 1 : 2;
    for (int digits = least_digits; digits <= 2; ++digits) {
      AddTextsOfDays(std::format("{}{}{:0{}}{}", static_cast<int>(month.year()),
                                 separators_->after_year, number, digits, separators_->after_month),
                     month == from ? static_cast<unsigned>(first.day()) : 1,
                     month == to ? static_cast<unsigned>(last.day()) : 31, bounds.ranges);
    }
  }
  return bounds;
}

}  // namespace weir::hudi
