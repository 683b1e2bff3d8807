#include "hudi/keys/time_folders.h"

#include <arrow/type.h>
#include <arrow/util/decimal.h>

#include <cmath>
#include <map>

#include "base/text.h"
#include "base/varint.h"
#include "config/conventions.h"
#include "hudi/keys/value_text.h"

namespace weir::hudi {
namespace {

using std::chrono::nanoseconds;

Status LacksTimeSetting(std::string_view name) {
  return Unsupported("it does not record ", kTimeSettingPrefix, name,
                     " for its timestamp key generator; give the Spark job's value with ",
                     HoodieOption());
}

Result<std::optional<TimeZone>> ZoneSetting(const Properties& properties, std::string_view name) {
  const std::string text = TimeZoneSetting(properties, name);
  const std::optional<TimeZone> zone = text.empty() ? std::nullopt : TimeZone::Find(text);
  if (zone || text.empty()) return zone;
  return Unsupported("its key generator has the time zone ", Quoted(text),
                     ", which Weir does not know");
}

// As Java's longValue does, it drops the fraction.
std::optional<int64_t> WholeNumberAt(const arrow::ArraySpan& column, int64_t row) {
  const auto cut = [](double value) {
    return std::abs(value) < 9e18 ? std::optional(static_cast<int64_t>(value)) : std::nullopt;
  };
  switch (column.type->id()) {
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
      return column.GetValues<int32_t>(1)[row];
    case arrow::Type::STRING:  // Spark SQL's UPDATE turns such a column into one of text.
      return ParseNumber<int64_t>(Strings(column)[row]);
    case arrow::Type::FLOAT:
      return cut(column.GetValues<float>(1)[row]);
    case arrow::Type::DOUBLE:
      return cut(column.GetValues<double>(1)[row]);
    case arrow::Type::DECIMAL128: {
      const auto whole =
          arrow::Decimal128(DecimalAt(column, row).ReduceScaleBy(ScaleOf(*column.type), false))
              .ToInteger<int64_t>();
      return whole.ok() ? std::optional(*whole) : std::nullopt;
    }
    default:
      return column.GetValues<int64_t>(1)[row];
  }
}

}  // namespace

std::string TimeSetting(const Properties& properties, std::string_view name) {
  return std::string(Trim(PropertyOr(properties, Concat(kTimeSettingPrefix, name),
                                     PropertyOr(properties, Concat(kOldTimeSettingPrefix, name)))));
}

std::string TimeZoneSetting(const Properties& properties, std::string_view name) {
  const std::string both = TimeSetting(properties, "timezone");
  return both.empty() ? TimeSetting(properties, name) : both;
}

std::optional<nanoseconds> UnitOfNumbers(const std::string& type, const std::string& scalar_unit) {
  using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
  static const std::map<std::string, nanoseconds> kUnits = {
      {"unix_timestamp", 1s},       {"epochmilliseconds", 1ms},
      {"epochmicroseconds", 1us},   {"scalar ", 1s},
      {"scalar nanoseconds", 1ns},  {"scalar microseconds", 1us},
      {"scalar milliseconds", 1ms}, {"scalar seconds", 1s},
      {"scalar minutes", 1min},     {"scalar hours", 1h},
      {"scalar days", 24h}};
  const auto found = kUnits.find(ToLower(type == "SCALAR" ? "scalar " + scalar_unit : type));
  return found == kUnits.end() ? std::nullopt : std::optional(found->second);
}

Result<TimeFolders> TimeFolders::Make(const Properties& properties, TimeZone spark_zone,
                                      bool takes_timestamps_as_times) {
  TimeFolders folders;
  folders.spark_zone_ = spark_zone;
  folders.takes_timestamps_as_times_ = takes_timestamps_as_times;
  const std::string type = TimeSetting(properties, "timestamp.type");
  const std::string inputs = TimeSetting(properties, "input.dateformat");
  const std::string output = TimeSetting(properties, "output.dateformat");
  if (output.empty()) return LacksTimeSetting("output.dateformat");
  // Version 6 leaves the type out, but only text has a format.
  if (type.empty() && inputs.empty()) return LacksTimeSetting("timestamp.type");
  if (type.empty() || type == "DATE_STRING" || type == "MIXED") {
    if (inputs.empty()) return LacksTimeSetting("input.dateformat");
    const std::string delimiter = TimeSetting(properties, "input.dateformat.list.delimiter.regex");
    if (delimiter.size() > 1 || delimiter.find_first_of("|.^$*+?") == 0)
      return Unsupported("its date formats are separated by the expression ", Quoted(delimiter));
    for (const std::string& pattern : Split(inputs, delimiter.empty() ? ',' : delimiter[0])) {
      ARROW_ASSIGN_OR_RAISE(folders.inputs_.emplace_back(),
                            DatePattern::Compile(Trim(pattern), DatePattern::Use::kReading));
    }
  } else {
    folders.unit_ = UnitOfNumbers(type, TimeSetting(properties, "timestamp.scalar.time.unit"));
    if (!folders.unit_)
      return Unsupported("its timestamp type ", Quoted(type), " or its unit is not supported");
  }
  ARROW_ASSIGN_OR_RAISE(folders.output_, DatePattern::Compile(output, DatePattern::Use::kWriting));
  ARROW_ASSIGN_OR_RAISE(folders.input_zone_, ZoneSetting(properties, "input.timezone"));
  ARROW_ASSIGN_OR_RAISE(folders.output_zone_, ZoneSetting(properties, "output.timezone"));
  return folders;
}

bool TimeFolders::CanRead(const arrow::DataType& type) const {
  using arrow::Type;
  const Type::type id = type.id();
  if (id == Type::STRING) return true;
  if (id == Type::TIMESTAMP && takes_timestamps_as_times_) return true;
  return unit_ &&
         (id == Type::INT32 || id == Type::INT64 || id == Type::FLOAT || id == Type::DOUBLE ||
          id == Type::DECIMAL128 || id == Type::DATE32 || id == Type::TIMESTAMP);
}

bool TimeFolders::NeedsSparkZone(const arrow::DataType& type) const {
  return type.id() == arrow::Type::STRING && !inputs_.empty() ? output_zone_ && !input_zone_
                                                              : !output_zone_;
}

// Hudi takes a null for the time 1, which it first writes as text if it reads text.
bool TimeFolders::Append(const arrow::ArraySpan& column, int64_t row, std::string& out) const {
  const bool is_null = IsNullAt(column, row);
  if (!inputs_.empty() && is_null) {
    const TimePoint one(std::chrono::milliseconds(1));
    const auto offset = input_zone_.value_or(output_zone_.value_or(TimeZone())).OffsetAt(one);
    std::string text;
    return inputs_[0].Write({one + offset, offset}, text) && AppendForText(text, out);
  }
  if (column.type->id() == arrow::Type::STRING && !inputs_.empty())
    return AppendForText(Strings(column)[row], out);
  const std::optional<int64_t> number = is_null ? 1 : WholeNumberAt(column, row);
  if (!number) return false;
  if (column.type->id() == arrow::Type::TIMESTAMP && takes_timestamps_as_times_ && !is_null)
    return AppendForNumber(*number, LengthOfUnit(*column.type), out);
  return unit_ && AppendForNumber(*number, *unit_, out);
}

bool TimeFolders::AppendForNumber(int64_t number, nanoseconds unit, std::string& out) const {
  constexpr int64_t kBeyondAnyYear = int64_t{1} << 49;
  const Int128 millis = static_cast<Int128>(number) * unit.count() / 1'000'000;
  if (millis > kBeyondAnyYear || millis < -kBeyondAnyYear) return false;
  return AppendTime(TimePoint(std::chrono::milliseconds(static_cast<int64_t>(millis))),
                    output_zone_.value_or(spark_zone_), out);
}

bool TimeFolders::AppendForText(std::string_view text, std::string& out) const {
  for (const DatePattern& pattern : inputs_) {
    const std::optional<DatePattern::Time> read = pattern.Read(text);
    if (!read) continue;
    const TimeZone own = read->offset ? TimeZone(*read->offset) : input_zone_.value_or(spark_zone_);
    const std::optional<TimePoint> time = own.WhenItIs(read->local);
    return time && AppendTime(*time, output_zone_.value_or(input_zone_.value_or(own)), out);
  }
  return false;
}

bool TimeFolders::AppendTime(TimePoint time, const TimeZone& zone, std::string& out) const {
  const std::chrono::seconds offset = zone.OffsetAt(time);
  return output_.Write({time + offset, offset}, out);
}

}  // namespace weir::hudi
