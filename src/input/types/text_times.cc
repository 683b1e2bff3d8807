#include "input/types/text_times.h"

#include <array>
#include <chrono>

#include "base/text.h"
#include "base/time.h"

namespace weir::input {
namespace {

constexpr int64_t kNanosInSecond = 1'000'000'000;

std::optional<int32_t> DayNumber(int year, int month, int day) {
  namespace time = std::chrono;
  const int cycles = year / 400;
  const time::year_month_day date{time::year(year % 400), time::month(month), time::day(day)};
  if (!date.ok()) return std::nullopt;
  const int64_t days = time::sys_days(date).time_since_epoch().count() + (cycles * kDaysIn400Years);
  return std::in_range<int32_t>(days) ? std::optional<int32_t>(days) : std::nullopt;
}

class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : text_(text) {}

  std::optional<TextMoment> Moment() {
    TextMoment moment;
    if (!Date(moment) || (!moment.day_first && !moment.month_first)) return std::nullopt;
    if (text_.empty()) return moment;
    const bool is_set_off = Take('T') || Take('t') || (Take(','), Spaces());
    const std::optional<int64_t> time = is_set_off ? Time() : std::nullopt;
    if (!time) return std::nullopt;
    moment.has_time = true;
    moment.nanos = *time;
    Spaces();
    if (text_.empty()) return moment;
    const std::optional<int> offset = ZoneSeconds();
    if (!offset || !text_.empty()) return std::nullopt;
    moment.has_zone = true;
    moment.nanos -= *offset * kNanosInSecond;
    return moment;
  }

  std::optional<int64_t> TimeAlone() {
    const std::optional<int64_t> time = Time();
    return text_.empty() ? time : std::nullopt;
  }

 private:
  struct Digits {
    int value = 0;
    size_t count = 0;
    bool is_short() const { return count == 1 || count == 2; }
  };

  bool Take(char c) {
    if (!text_.starts_with(c)) return false;
    text_.remove_prefix(1);
    return true;
  }

  bool Spaces() {
    const size_t before = text_.size();
    while (Take(' ')) continue;
    if (text_.starts_with("\u202F")) text_.remove_prefix(3);  // Java puts it before AM.
    return text_.size() < before;
  }

  Digits Number(size_t most) {
    Digits digits;
    for (; digits.count < std::min(most, text_.size()); ++digits.count) {
      const unsigned digit = text_[digits.count] - '0';
      if (digit > 9) break;
      digits.value = (digits.value * 10) + static_cast<int>(digit);
    }
    text_.remove_prefix(digits.count);
    return digits;
  }

  std::string_view Letters() const {
    size_t size = 0;
    while (size < text_.size() && (text_[size] | 0x20) >= 'a' && (text_[size] | 0x20) <= 'z')
      ++size;
    return text_.substr(0, size);
  }

  // Takes an English name, whole or from three letters on. Returns its number from 1, or 0.
  template <size_t kCount>
  int Name(const std::array<std::string_view, kCount>& names) {
    const std::string_view word = Letters();
    if (word.size() < 3 || word.size() > 9) return 0;
    const std::string lower = ToLower(word);
    for (size_t i = 0; i < kCount; ++i) {
      if (!names[i].starts_with(lower)) continue;
      text_.remove_prefix(word.size());
      Take('.');
      return static_cast<int>(i) + 1;
    }
    return 0;
  }

  int MonthName() {
    return Name<12>({"january", "february", "march", "april", "may", "june", "july", "august",
                     "september", "october", "november", "december"});
  }

  bool Gap() { return Take('-') || Take('/') || (Take(','), Spaces()); }

  static bool Set(TextMoment& moment, int year, int month, int day) {
    moment.day_first = moment.month_first = DayNumber(year, month, day);
    return true;
  }

  bool DateWithMonthFirst(TextMoment& moment, int month) {
    Gap();
    const Digits day = Number(2);
    Gap();
    const Digits year = Number(4);
    return day.is_short() && year.count == 4 && Set(moment, year.value, month, day.value);
  }

  bool Date(TextMoment& moment) {
    if (!Letters().empty()) {
      if (Name<7>({"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}) >
          0)
        Gap();
      if (const int month = MonthName(); month > 0) return DateWithMonthFirst(moment, month);
    }
    const bool is_before_zero = Take('-');
    const Digits first = Number(7);
    if (text_.empty()) return false;
    const char gap = text_[0];
    if (gap != '-' && gap != '/' && gap != '.' && gap != ' ') return false;
    Take(gap);
    if (first.count >= 4) {
      if (gap == ' ' || (gap != '-' && (is_before_zero || first.count > 4))) return false;
      const Digits month = Number(2);
      const Digits day = Take(gap) ? Number(2) : Digits();
      // Few digits with points are a version, and a long number is a code.
      const size_t least = gap == '.' || first.count > 4 ? 2 : 1;
      return month.count >= least && day.count >= least &&
             Set(moment, is_before_zero ? -first.value : first.value, month.value, day.value);
    }
    if (is_before_zero || !first.is_short()) return false;
    if (gap == '.') Spaces();
    const int named = MonthName();
    const Digits second = named > 0 ? Digits() : Number(2);
    if (named > 0 ? !Gap() : gap == ' ' || !second.is_short() || !Take(gap)) return false;
    const Digits year = Number(4);
    if (year.count != 4) return false;
    if (named > 0) return Set(moment, year.value, named, first.value);
    moment.day_first = DayNumber(year.value, second.value, first.value);
    moment.month_first = DayNumber(year.value, first.value, second.value);
    return true;
  }

  std::optional<int64_t> Fraction() {
    const Digits digits = Number(9);
    int64_t nanos = digits.value;
    for (size_t i = digits.count; i < 9; ++i) nanos *= 10;
    while (Take('0')) continue;
    return digits.count > 0 ? std::optional(nanos) : std::nullopt;
  }

  std::optional<int64_t> Time() {
    Digits hour = Number(2);
    const Digits minute = Take(':') ? Number(2) : Digits();
    const bool has_seconds = Take(':');
    const Digits second = has_seconds ? Number(2) : Digits{0, 2};
    const std::optional<int64_t> nanos = has_seconds && (Take('.') || Take(',')) ? Fraction() : 0;
    if (!nanos || hour.count == 0 || minute.count != 2 || second.count != 2) return std::nullopt;
    Spaces();
    if (const std::string_view half = Letters(); half.size() == 2 && (half[1] | 0x20) == 'm') {
      const char letter = static_cast<char>(half[0] | 0x20);
      if ((letter != 'a' && letter != 'p') || hour.value < 1 || hour.value > 12)
        return std::nullopt;
      hour.value = (hour.value % 12) + (letter == 'p' ? 12 : 0);
      text_.remove_prefix(2);
    }
    if (hour.value > 23 || minute.value > 59 || second.value > 59) return std::nullopt;
    return ((hour.value * 3600 + minute.value * 60 + second.value) * kNanosInSecond) + *nanos;
  }

  std::optional<int> ZoneSeconds() {
    if (Take('Z') || Take('z')) return 0;
    if (text_.starts_with("UTC") || text_.starts_with("GMT")) text_.remove_prefix(3);
    if (text_.empty()) return 0;
    const bool is_west = Take('-');
    if (!is_west && !Take('+')) return std::nullopt;
    const Digits hours = Number(2);
    const Digits minutes = Take(':') || !text_.empty() ? Number(2) : Digits{0, 2};
    if (hours.count != 2 || minutes.count != 2 || hours.value > 18 || minutes.value > 59)
      return std::nullopt;
    return (hours.value * 3600 + minutes.value * 60) * (is_west ? -1 : 1);
  }

  std::string_view text_;
};

}  // namespace

std::optional<TextMoment> ReadMoment(std::string_view text) {
  return text.size() < 8 ? std::nullopt : TimeScanner(text).Moment();
}

std::optional<int64_t> ReadTimeOfDay(std::string_view text) {
  return TimeScanner(text).TimeAlone();
}

}  // namespace weir::input
