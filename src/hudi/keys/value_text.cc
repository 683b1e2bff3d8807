#include "hudi/keys/value_text.h"

#include <arrow/type.h>

#include <array>
#include <chrono>

#include "base/text.h"
#include "base/time.h"
#include "base/varint.h"
#include "schema/table_schema.h"

namespace weir::hudi {
bool CanPartitionBy(const arrow::DataType& type) {
  using arrow::Type;
  const Type::type id = type.id();
  return id == Type::STRING || id == Type::BOOL || id == Type::INT32 || id == Type::INT64 ||
         id == Type::DOUBLE || id == Type::DECIMAL128 || id == Type::DATE32;
}

bool CanPartitionByTime(const arrow::DataType& type) {
  return type.id() == arrow::Type::DATE32 || (type.id() == arrow::Type::TIMESTAMP &&
                                              LengthOfUnit(type) == std::chrono::microseconds(1));
}

bool HasOneKeyText(const arrow::DataType& type) {
  return CanPartitionBy(type) && type.id() != arrow::Type::DOUBLE &&
         type.id() != arrow::Type::DECIMAL128;
}

bool CanKeyBy(const arrow::DataType& type) {
  return CanPartitionBy(type) || type.id() == arrow::Type::TIMESTAMP ||
         type.id() == arrow::Type::BINARY;
}

std::chrono::nanoseconds LengthOfUnit(const arrow::DataType& type) {
  constexpr std::array kNanoseconds = {1'000'000'000, 1'000'000, 1'000, 1};
  return std::chrono::nanoseconds(
      kNanoseconds.at(static_cast<const arrow::TimestampType&>(type).unit()));
}

void AppendTimestampText(const TableConfig& config, const arrow::ArraySpan& array, int64_t row,
                         std::string& out) {
  const TimeZone zone = config.spark_zone.value_or(TimeZone());
  const Int128 nanos =
      static_cast<Int128>(array.GetValues<int64_t>(1)[row]) * LengthOfUnit(*array.type).count();
  const TimePoint time(std::chrono::milliseconds(static_cast<int64_t>(nanos / 1'000'000)));
  const int64_t millis = (time + zone.OffsetAt(time)).time_since_epoch().count();
  AppendDateAndTime(FloorDivide(millis, 1000), out);
  out += '.';
  AppendPadded(FloorRest(millis, 1000), 3, out);
  for (int digit = 0; digit < 2 && out.ends_with('0'); ++digit) out.pop_back();
}

void AppendSpelled(const TableConfig& config, const arrow::ArraySpan& array, int64_t row,
                   std::string& out) {
  if (config.timestamps_are_text && array.type->id() == arrow::Type::TIMESTAMP)
    return AppendTimestampText(config, array, row, out);
  AppendJavaText(array, row, out);
}

bool HasTimestampColumn(const std::vector<std::string>& paths, const arrow::Schema& columns) {
  return std::ranges::any_of(paths, [&](const std::string& path) {
    const auto type = schema::TypeAtPath(columns, path);
    return type != nullptr && type->id() == arrow::Type::TIMESTAMP;
  });
}

bool SpellsTimestamps(const TableConfig& config, const arrow::Schema& columns) {
  return HasTimestampColumn(config.key, columns) || HasTimestampColumn(config.partition, columns);
}

}  // namespace weir::hudi
