#pragma once

#include "base/time_zone.h"
#include "hudi/keys/date_pattern.h"
#include "hudi/properties/java_properties.h"
#include "sql/prune/bounds.h"

namespace weir::hudi {

// The way back from a folder of Hudi's timestamp key generator to the values that its rows may
// have. Where the properties leave a unit or a zone open, it allows for each that a writer could
// have used. Thread-safe.
class TimeRanges {
 public:
  // Empty if the `hoodie.keygen.timebased.*` properties do not give the folders' format.
  static std::optional<TimeRanges> Make(const Properties& properties);

  // How many levels of folders one time takes, unless its slashes are escaped.
  size_t depth() const { return depth_; }

  // Whether the generator could have named a folder so.
  bool Names(std::string_view folder) const { return output_.SpanOf(folder).has_value(); }

  // `folder` is unescaped, and may be only the upper levels of one. The bounds allow anything if it
  // does not fit the format, or says nothing of a column of this type.
  sql::Bounds BoundsOf(std::string_view folder, const arrow::DataType& type) const;

 private:
  TimeRanges() = default;

  DatePattern::Span InUtc(DatePattern::Span local) const;
  sql::Bounds OfNumbers(DatePattern::Span local, const arrow::DataType& type) const;
  sql::Bounds OfNumerals(DatePattern::Span local) const;
  sql::Bounds OfTexts(DatePattern::Span local) const;

  DatePattern output_;
  size_t depth_ = 1;
  std::optional<TimeZone> output_zone_;
  bool has_fixed_offset_ = false;
  std::vector<std::chrono::nanoseconds> units_;  // What a number may count.
  // Set if text has one format, which starts with the year, the month and the day.
  std::optional<DatePattern::DateSeparators> separators_;
  bool keeps_clock_of_text_ = false;  // A folder has the date that its texts show.
};

}  // namespace weir::hudi
