#include "columns/spark_calendar.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace weir::inline columns {
namespace {

constexpr const char* kSparkVersionKey = "org.apache.spark.version";
// The first release that writes both kinds of timestamp in the proleptic calendar.
constexpr const char* kProlepticSpark = "3.1.0";

constexpr int64_t kFirstGregorianDay = -141'427;  // 1582-10-15
// Before 1900-01-01, Java's old and new time zones have different offsets.
constexpr int64_t kFirstDayOfModernZones = -25'567;

int64_t DivideDown(int64_t number, int64_t by) { return (number / by) - (number % by < 0 ? 1 : 0); }

// What to add to a Julian day to get the Gregorian day of the same name. A 29 February that only
// the Julian calendar has becomes 1 March.
int64_t JulianShift(int64_t day) {
  constexpr int64_t kJulianMarchOfYear0 = -719'470;
  if (day >= kFirstGregorianDay) return 0;
  const int64_t year_from_march = DivideDown((4 * (day - kJulianMarchOfYear0)) + 3, 1461);
  return 2 - DivideDown(year_from_march, 100) + DivideDown(year_from_march, 400);
}

template <typename Number, typename Test>
bool HasValueThat(const arrow::ArrayData& column, const Test& test) {
  const auto* values = column.GetValues<Number>(1);
  for (int64_t row = 0; row < column.length; ++row) {
    if (test(values[row]) && column.IsValid(row)) return true;
  }
  return false;
}

template <typename Number>
Result<ColumnPtr> ShiftJulianDays(const ColumnPtr& column, int64_t ticks_a_day,
                                  arrow::MemoryPool* pool) {
  const auto shift = [&](Number value) { return JulianShift(DivideDown(value, ticks_a_day)); };
  if (!HasValueThat<Number>(*column, [&](Number value) { return shift(value) != 0; }))
    return column;
  ColumnPtr shifted = column->Copy();
  ARROW_ASSIGN_OR_RAISE(shifted->buffers[1],
                        column->buffers[1]->CopySlice(0, column->buffers[1]->size(), pool));
  auto* values = shifted->GetMutableValues<Number>(1);
  for (int64_t row = 0; row < column->length; ++row)
    values[row] += static_cast<Number>(shift(values[row]) * ticks_a_day);
  return shifted;
}

int64_t TicksADay(const arrow::DataType& timestamp) {
  constexpr std::array<int64_t, 4> kTicksASecond = {1, 1'000, 1'000'000, 1'000'000'000};
  return 86'400 * kTicksASecond.at(static_cast<const arrow::TimestampType&>(timestamp).unit());
}

// Spark lets far times overflow into negative days and nanoseconds, which Arrow takes as unsigned,
// and Arrow's own arithmetic wraps too. What comes of either lies far from any real time.
Status CheckInt96IsNear(const arrow::ArrayData& column) {
  constexpr int64_t kFirstJulianDay = -2'440'588;
  constexpr int64_t kDayOfYear20000 = 6'585'322;
  const int64_t first = kFirstJulianDay * TicksADay(*column.type);
  const int64_t end = kDayOfYear20000 * TicksADay(*column.type);
  if (!HasValueThat<int64_t>(column, [&](int64_t time) { return time < first || time >= end; }))
    return Status::OK();
  return Unsupported("it has an INT96 timestamp before 4713 BC or after the year 19999, which ",
                     "cannot be told from one that has overflowed; have Spark write the file with ",
                     "spark.sql.parquet.outputTimestampType=TIMESTAMP_MICROS");
}

}  // namespace

void MarkAsProleptic(arrow::KeyValueMetadata& footer) {
  footer.Append(kSparkVersionKey, kProlepticSpark);
}

SparkCalendar::SparkCalendar(const arrow::KeyValueMetadata* metadata) {
  if (metadata == nullptr) return;
  // Spark compares versions as text too.
  const std::string version = metadata->Get(kSparkVersionKey).ValueOr(kProlepticSpark);
  is_legacy_ = version < "3.0.0" || metadata->Contains("org.apache.spark.legacyDateTime");
  is_int96_legacy_ =
      version < kProlepticSpark || metadata->Contains("org.apache.spark.legacyINT96");
  zone_ = metadata->Get("org.apache.spark.timeZone").ValueOr("");
}

bool SparkCalendar::Shifts(const arrow::DataType& type) const {
  const bool is_instant = type.id() == arrow::Type::TIMESTAMP &&
                          !static_cast<const arrow::TimestampType&>(type).timezone().empty();
  return is_legacy_ && (is_instant || type.id() == arrow::Type::DATE32);
}

Result<std::shared_ptr<arrow::RecordBatch>> SparkCalendar::Rebase(const arrow::RecordBatch& batch,
                                                                  const std::vector<bool>& is_int96,
                                                                  arrow::MemoryPool* pool) const {
  arrow::ArrayDataVector columns = batch.column_data();
  if (is_legacy_ || std::ranges::count(is_int96, true) > 0) {
    size_t leaf = 0;
    for (int i = 0; i < batch.num_columns(); ++i) {
      ARROW_ASSIGN_OR_RAISE(columns[i], At("column " + batch.column_name(i),
                                           RebaseFrom(columns[i], is_int96, leaf, pool)));
    }
  }
  return arrow::RecordBatch::Make(batch.schema(), batch.num_rows(), std::move(columns));
}

Result<ColumnPtr> SparkCalendar::RebaseFrom(const ColumnPtr& column,
                                            const std::vector<bool>& is_int96, size_t& leaf,
                                            arrow::MemoryPool* pool) const {
  if (!column->child_data.empty()) {
    ColumnPtr rebased = column->Copy();
    for (ColumnPtr& child : rebased->child_data) {
      ARROW_ASSIGN_OR_RAISE(child, RebaseFrom(child, is_int96, leaf, pool));
    }
    return rebased;
  }
  const size_t own = leaf++;
  if (own < is_int96.size() && is_int96[own] && column->type->id() == arrow::Type::TIMESTAMP) {
    ARROW_RETURN_NOT_OK(CheckInt96IsNear(*column));
    if (is_int96_legacy_) return RebaseTimes(column, pool);
  } else if (Shifts(*column->type)) {
    if (column->type->id() == arrow::Type::TIMESTAMP) return RebaseTimes(column, pool);
    return ShiftJulianDays<int32_t>(column, 1, pool);
  }
  return column;
}

Result<ColumnPtr> SparkCalendar::RebaseTimes(const ColumnPtr& column,
                                             arrow::MemoryPool* pool) const {
  constexpr std::array kNamesOfUtc = {"UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z", "+00:00"};
  const int64_t ticks_a_day = TicksADay(*column->type);
  const int64_t modern = kFirstDayOfModernZones * ticks_a_day;
  if (!HasValueThat<int64_t>(*column, [&](int64_t time) { return time < modern; })) return column;
  if (std::ranges::count(kNamesOfUtc, zone_) > 0)
    return ShiftJulianDays<int64_t>(column, ticks_a_day, pool);
  return Unsupported(
      "it has a timestamp before 1900 in Spark's legacy calendar, whose meaning depends on ",
      zone_.empty() ? "a time zone that the file does not name"
                    : "Java's old rules for the zone " + Quoted(zone_),
      "; have Spark rewrite the file with spark.sql.parquet.datetimeRebaseModeInWrite and "
      "int96RebaseModeInWrite set to CORRECTED");
}

}  // namespace weir::inline columns
