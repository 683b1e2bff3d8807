#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// The partitions by time that users ask for, as in `day(ts)`.
namespace weir::hudi {

enum class TimeGrain : uint8_t { kYear, kMonth, kDay, kHour };

// Such as "day".
std::string_view NameOfGrain(TimeGrain grain);
// The date pattern of its folders, such as yyyy-MM-dd. A folder is one level, and sorts by time.
std::string_view PatternOfGrain(TimeGrain grain);
std::optional<TimeGrain> GrainOfPattern(std::string_view pattern);

// One entry of TableOptions::partition_by.
struct PartitionTerm {
  std::string column;
  std::optional<TimeGrain> grain;

  // What is not a grain's name around a column is a column, since a name may have brackets.
  static PartitionTerm Parse(std::string_view text);
  std::string Text() const;
};

// The column of each term.
std::vector<std::string> PartitionColumns(std::vector<std::string> terms);

// The partition column whose folders are spans of time in UTC.
struct TimePartition {
  size_t column = 0;  // Among the partition columns.
  TimeGrain grain = TimeGrain::kDay;
  bool is_of_dates = false;  // Otherwise the column has timestamps in microseconds.

  bool operator==(const TimePartition&) const = default;
};

}  // namespace weir::hudi
