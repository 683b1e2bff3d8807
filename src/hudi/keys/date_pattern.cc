#include "hudi/keys/date_pattern.h"

#include <array>
#include <format>
#include <map>
#include <span>

#include "base/text.h"

namespace weir::hudi {
namespace {

namespace chrono = std::chrono;
using DateToken = DatePattern::Token;

constexpr std::array<std::string_view, 12> kMonthNames = {
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December"};
constexpr std::array<std::string_view, 7> kDayNames = {
    "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"};

bool IsPatternLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

bool IsNumericToken(const DateToken& token) {
  return token.letter == 'M' ? token.count <= 2
                             : token.letter != 0 && token.letter != 'a' && token.letter != 'Z';
}

std::string_view NameFor(std::string_view name, const DateToken& token) {
  return token.count >= 4 ? name : name.substr(0, 3);
}

// What a text has said so far.
class DateReader {
 public:
  explicit DateReader(std::string_view text) : rest_(text) {}

  // `next` may be null.
  bool Take(const DateToken& token, const DateToken* next) {
    switch (token.letter) {
      case 0:
        return TakeWord(token.text);
      case 'y':
      case 'Y':
        return TakeYear(token.count, next != nullptr && IsNumericToken(*next));
      case 'M':
        return token.count <= 2 ? TakeNumber(2, 1, 12, month_) : TakeMonthName();
      case 'd':
        return TakeNumber(std::max(token.count, 2), 1, 31, day_);
      case 'H':
        return TakeNumber(std::max(token.count, 2), 0, 23, hour_);
      case 'h':
        return TakeNumber(std::max(token.count, 2), 1, 12, hour_) && (hour_ %= 12) >= 0;
      case 'm':
        return TakeNumber(std::max(token.count, 2), 0, 59, minute_);
      case 's':
        return TakeNumber(std::max(token.count, 2), 0, 59, second_);
      case 'S':
        return TakeFraction(token.count);
      case 'a':
        is_afternoon_ = TakeWord("PM");
        return *is_afternoon_ || TakeWord("AM");
      default:
        return TakeOffset();
    }
  }

  std::optional<DatePattern::Time> Finish() const {
    const chrono::year_month_day date = chrono::year(year_) / month_ / day_;
    if (!rest_.empty() || !date.ok()) return std::nullopt;
    const int hour = is_afternoon_ && hour_ < 12 ? hour_ + (*is_afternoon_ ? 12 : 0) : hour_;
    return DatePattern::Time{chrono::sys_days(date) + chrono::hours(hour) +
                                 chrono::minutes(minute_) + chrono::seconds(second_) +
                                 chrono::milliseconds(millis_),
                             offset_};
  }

 private:
  bool TakeWord(std::string_view word) {
    if (ToLower(rest_.substr(0, word.size())) != ToLower(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  std::string_view TakeDigits(size_t most) {
    const std::string_view digits =
        rest_.substr(0, std::min(most, rest_.find_first_not_of("0123456789")));
    rest_.remove_prefix(digits.size());
    return digits;
  }

  bool TakeNumber(size_t most_digits, int least, int most, int& field) {
    field = ParseNumber<int>(TakeDigits(most_digits)).value_or(-1);
    return field >= least && field <= most;
  }

  bool TakeYear(int count, bool is_cut_off) {
    const size_t before = rest_.size();
    if (!TakeNumber(is_cut_off ? count : 9, 0, 9999, year_)) return false;
    if (count == 2 && before - rest_.size() == 2) {
      // Joda takes the century that ends 19 years from now.
      const chrono::year_month_day today{chrono::floor<chrono::days>(Clock().Now())};
      const int first = static_cast<int>(today.year()) - 80;
      year_ = first + ((year_ + 100 - (first % 100)) % 100);
    }
    return year_ > 0;
  }

  bool TakeMonthName() {
    for (month_ = 1; month_ <= std::ssize(kMonthNames); ++month_) {
      const std::string_view name = kMonthNames.at(month_ - 1);
      if (TakeWord(name) || TakeWord(name.substr(0, 3))) return true;
    }
    return false;
  }

  bool TakeFraction(int most_digits) {
    std::string digits(TakeDigits(most_digits));
    if (digits.empty()) return false;
    digits.resize(3, '0');
    millis_ = ParseNumber<int>(digits).value_or(0);
    return true;
  }

  bool TakeOffset() {
    offset_ = chrono::seconds();
    if (TakeWord("Z")) return true;
    const bool is_negative = TakeWord("-");
    if (!is_negative && !TakeWord("+")) return false;
    const auto take_two = [&](int most, int& field) {
      const size_t before = rest_.size();
      return TakeNumber(2, 0, most, field) && before - rest_.size() == 2;
    };
    int hours = 0;
    int minutes = 0;
    if (!take_two(23, hours)) return false;
    const bool has_minutes = TakeWord(":") || rest_.find_first_of("0123456789") == 0;
    if (has_minutes && !take_two(59, minutes)) return false;
    offset_ = (chrono::hours(hours) + chrono::minutes(minutes)) * (is_negative ? -1 : 1);
    return true;
  }

  std::string_view rest_;
  int year_ = 1970;
  int month_ = 1;
  int day_ = 1;
  int hour_ = 0;
  int minute_ = 0;
  int second_ = 0;
  int millis_ = 0;
  std::optional<bool> is_afternoon_;
  std::optional<chrono::seconds> offset_;
};

int64_t DayOfYear(chrono::sys_days day) {
  return (day - chrono::sys_days(chrono::year_month_day(day).year() / 1 / 1)).count() + 1;
}

int64_t NumberFor(char letter, TimePoint local) {
  const auto day = chrono::floor<chrono::days>(local);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(local - day);
  const int64_t hour = clock.hours().count();
  const auto weekday = static_cast<int>(chrono::weekday(day).iso_encoding());
  const chrono::sys_days thursday = day + chrono::days(4 - weekday);  // It decides a week's year.
  switch (letter) {
    case 'x':
      return static_cast<int>(chrono::year_month_day(thursday).year());
    case 'w':
      return (DayOfYear(thursday) + 6) / 7;
    case 'M':
      return static_cast<unsigned>(date.month());
    case 'd':
      return static_cast<unsigned>(date.day());
    case 'D':
      return DayOfYear(day);
    case 'e':
      return weekday;
    case 'H':
      return hour;
    case 'h':
      return ((hour + 11) % 12) + 1;
    case 'm':
      return clock.minutes().count();
    case 's':
      return clock.seconds().count();
    case 'S':
      return clock.subseconds().count();
    default:
      return static_cast<int>(date.year());
  }
}

void WriteDateToken(const DateToken& token, const DatePattern::Time& time, std::string& out) {
  const auto number = [&](char letter) { return NumberFor(letter, time.local); };
  const char letter = token.letter;
  if (letter == 0) {
    out += token.text;
  } else if (letter == 'M' && token.count > 2) {
    out += NameFor(kMonthNames.at(number('M') - 1), token);
  } else if (letter == 'E') {
    out += NameFor(kDayNames.at(number('e') - 1), token);
  } else if (letter == 'a') {
    out += number('H') < 12 ? "AM" : "PM";
  } else if (letter == 'S') {
    out += std::format("{:03}", number('S')).append(token.count, '0').substr(0, token.count);
  } else if (letter == 'Z') {
    const int64_t minutes = time.offset.value_or(chrono::seconds()).count() / 60;
    out += std::format("{}{:02}{}{:02}", minutes < 0 ? '-' : '+', std::abs(minutes) / 60,
                       token.count == 2 ? ":" : "", std::abs(minutes) % 60);
  } else {
    const bool is_short_year =
        token.count == 2 && (letter == 'y' || letter == 'Y' || letter == 'x');
    std::format_to(std::back_inserter(out), "{:0{}}",
                   number(letter) % (is_short_year ? 100 : 10'000), token.count);
  }
}

bool IsFullYear(const DateToken& token) {
  return (token.letter == 'y' || token.letter == 'Y') && token.count != 2;
}

// How many digits a token writes, at most. 0 for one that SpanOf does not read.
size_t DigitsWritten(const DateToken& token) {
  if (IsFullYear(token)) return std::max(token.count, 4);
  const bool is_known = std::string_view("MdHhms").find(token.letter) != std::string_view::npos;
  return is_known && IsNumericToken(token) ? std::max(token.count, 2) : 0;
}

// From the numbers of a text by their letters. Each counts only if all coarser ones are there.
std::optional<DatePattern::Span> SpanOfFields(const std::map<char, int>& fields) {
  using chrono::sys_days;
  if (!fields.contains('y') || fields.at('y') > 9999) return std::nullopt;
  const chrono::year year(fields.at('y'));
  if (!fields.contains('M'))
    return {{sys_days(year / 1 / 1), sys_days((year + chrono::years(1)) / 1 / 1)}};
  const chrono::year_month month = year / fields.at('M');
  if (!month.ok()) return std::nullopt;
  if (!fields.contains('d'))
    return {{sys_days(month / 1), sys_days((month + chrono::months(1)) / 1)}};
  if (!(month / fields.at('d')).ok()) return std::nullopt;
  const sys_days day(month / fields.at('d'));
  if (!fields.contains('H')) return {{day, day + chrono::days(1)}};
  const chrono::hours hour(fields.at('H'));
  if (hour.count() > 23) return std::nullopt;
  return {{day + hour, day + hour + chrono::hours(1)}};
}

}  // namespace

Result<DatePattern> DatePattern::Compile(std::string_view pattern, Use use) {
  const std::string_view known = use == Use::kReading ? "yYMdHhmsSaZ" : "yYMdHhmsSaZxwDeE";
  DatePattern compiled;
  std::vector<Token>& tokens = compiled.tokens_;
  bool is_quoted = false;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const char c = pattern[at];
    if (c == '\'' && !pattern.substr(at).starts_with("''")) {
      is_quoted = !is_quoted;
    } else if (is_quoted || !IsPatternLetter(c)) {
      if (tokens.empty() || tokens.back().letter != 0) tokens.emplace_back();
      tokens.back().text += c;
      if (c == '\'') ++at;
    } else {
      const size_t count = std::min(pattern.find_first_not_of(c, at), pattern.size()) - at;
      if (known.find(c) == std::string_view::npos || count > (c == 'Z' ? 2 : 18)) {
        return Unsupported("its date format ", Quoted(pattern), " has ",
                           Quoted(pattern.substr(at, count)), ", which Weir lacks");
      }
      tokens.push_back({c, static_cast<int>(count)});
      at += count - 1;
    }
  }
  return compiled;
}

std::optional<DatePattern::Time> DatePattern::Read(std::string_view text) const {
  DateReader reader(text);
  for (size_t i = 0; i < tokens_.size(); ++i) {
    if (!reader.Take(tokens_[i], i + 1 < tokens_.size() ? &tokens_[i + 1] : nullptr))
      return std::nullopt;
  }
  return reader.Finish();
}

bool DatePattern::Write(const Time& time, std::string& out) const {
  constexpr chrono::sys_days kFirst = chrono::year(1) / 1 / 1;
  constexpr chrono::sys_days kEnd = chrono::year(10'000) / 1 / 1;
  if (time.local < kFirst || time.local >= kEnd) return false;
  for (const Token& token : tokens_) WriteDateToken(token, time, out);
  return true;
}

std::optional<DatePattern::Span> DatePattern::SpanOf(std::string_view text) const {
  constexpr std::string_view kDigits = "0123456789";
  std::map<char, int> fields;
  for (size_t i = 0; i < tokens_.size(); ++i) {
    const Token& token = tokens_[i];
    if (token.letter == 0) {
      if (token.text.starts_with(Concat(text, "/"))) return SpanOfFields(fields);
      if (!text.starts_with(token.text)) return std::nullopt;
      text.remove_prefix(token.text.size());
      continue;
    }
    const size_t most = DigitsWritten(token);
    const Token* next = i + 1 < tokens_.size() ? &tokens_[i + 1] : nullptr;
    const bool is_marked_off =
        next == nullptr || (next->letter == 0 && next->text.find_first_of(kDigits) != 0);
    // What has been read holds if a sign has ended it, whatever follows.
    if (most == 0 || (std::cmp_less(token.count, most) && !is_marked_off))
      return i > 0 && tokens_[i - 1].letter == 0 ? SpanOfFields(fields) : std::nullopt;
    const std::string_view digits = text.substr(0, std::min(most, text.find_first_not_of(kDigits)));
    const std::optional<int> number = ParseNumber<int>(digits);
    if (!number || std::cmp_less(digits.size(), token.count)) return std::nullopt;
    if (!IsFullYear(token) && *number > 59) return std::nullopt;
    fields[IsFullYear(token) ? 'y' : token.letter] = *number;
    text.remove_prefix(digits.size());
  }
  return text.empty() ? SpanOfFields(fields) : std::nullopt;
}

std::optional<DatePattern::DateSeparators> DatePattern::LeadingDate() const {
  std::span<const Token> rest = tokens_;
  const auto take = [&](std::string_view letters, int count) {
    if (rest.empty() || rest[0].count != count ||
        letters.find(rest[0].letter) == std::string_view::npos)
      return false;
    rest = rest.subspan(1);
    return true;
  };
  // Letters are read in either case, and so have no one place in the order of texts.
  const auto take_signs = [&](std::string& signs) {
    if (rest.empty() || rest[0].letter != 0) return true;
    signs = rest[0].text;
    rest = rest.subspan(1);
    return signs.find_first_not_of("-/._ :") == std::string::npos;
  };
  DateSeparators found;
  const bool fits = take("yY", 4) && take_signs(found.after_year) && take("M", 2) &&
                    take_signs(found.after_month) && take("d", 2);
  const auto is_of_date = [](const Token& token) {
    return std::string_view("yYMd").find(token.letter) != std::string_view::npos;
  };
  return fits && std::ranges::none_of(rest, is_of_date) ? std::optional(found) : std::nullopt;
}

}  // namespace weir::hudi
