#pragma once

#include "base/time_zone.h"
#include "hudi/keys/date_pattern.h"
#include "hudi/properties/java_properties.h"

namespace weir::hudi {

// The property `hoodie.keygen.timebased.<name>`, under that key or its old one. Empty if it is
// unset.
std::string TimeSetting(const Properties& properties, std::string_view name);
// The same for the input's or the output's zone, which the zone for both overrides.
std::string TimeZoneSetting(const Properties& properties, std::string_view name);
// What a number counts, by those two settings. Empty if the type is not one of numbers.
std::optional<std::chrono::nanoseconds> UnitOfNumbers(const std::string& type,
                                                      const std::string& scalar_unit);

// Hudi's timestamp key generator: it reads a partition column's value as a time, and names the
// folder after that. Thread-safe.
class TimeFolders {
 public:
  // From the `hoodie.keygen.timebased.*` properties. A failure says why the table cannot be
  // written.
  static Result<TimeFolders> Make(const Properties& properties, TimeZone spark_zone,
                                  bool takes_timestamps_as_times);

  bool CanRead(const arrow::DataType& type) const;
  // Whether a folder depends on the zone of the JVM.
  bool NeedsSparkZone(const arrow::DataType& type) const;

  // Appends the folder of a value or a null. Returns false if the value is no time that it can
  // name.
  bool Append(const arrow::ArraySpan& column, int64_t row, std::string& out) const;

 private:
  TimeFolders() = default;

  bool AppendForText(std::string_view text, std::string& out) const;
  bool AppendForNumber(int64_t number, std::chrono::nanoseconds unit, std::string& out) const;
  bool AppendTime(TimePoint time, const TimeZone& zone, std::string& out) const;

  std::optional<std::chrono::nanoseconds> unit_;  // What a number counts.
  std::vector<DatePattern> inputs_;               // For text.
  DatePattern output_;
  std::optional<TimeZone> input_zone_;
  std::optional<TimeZone> output_zone_;
  TimeZone spark_zone_;
  bool takes_timestamps_as_times_ = false;
};

}  // namespace weir::hudi
