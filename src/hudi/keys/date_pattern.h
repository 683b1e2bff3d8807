#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/errors.h"
#include "base/time.h"

namespace weir::hudi {

// A pattern of Joda-Time, such as yyyy/MM/dd, as Hudi's timestamp key generator takes it. Names are
// English, and years run from 1 to 9999.
class DatePattern {
 public:
  enum class Use : uint8_t { kReading, kWriting };
  // Fails for a letter that Weir lacks for that use.
  static Result<DatePattern> Compile(std::string_view pattern, Use use);

  struct Time {
    TimePoint local;  // What the clocks show, as if they were in UTC.
    std::optional<std::chrono::seconds> offset;
  };

  // Empty unless all of the text fits.
  std::optional<Time> Read(std::string_view text) const;
  // Returns false if the year is out of range.
  bool Write(const Time& time, std::string& out) const;

  struct Span {
    TimePoint begin;
    TimePoint end;  // It is not included.
  };

  // A span with all the local times whose text is `text`, or starts with it and a '/'. It is at
  // least an hour. Empty if the text does not fit, or does not give the year beyond doubt.
  std::optional<Span> SpanOf(std::string_view text) const;

  struct DateSeparators {
    std::string after_year;
    std::string after_month;
  };

  // Set if the pattern starts as yyyy-MM-dd does, with any signs or none between the numbers.
  std::optional<DateSeparators> LeadingDate() const;

  struct Token {
    char letter = 0;  // 0 for plain text.
    int count = 0;
    std::string text;
  };

 private:
  std::vector<Token> tokens_;
};

}  // namespace weir::hudi
