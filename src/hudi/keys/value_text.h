#pragma once

#include <string>

#include "columns/column_values.h"
#include "hudi/properties/table_config.h"

namespace weir::hudi {

// Not a 32-bit float, since Java's releases print ordinary ones, such as 1.5e10, differently.
bool CanKeyBy(const arrow::DataType& type);

// Not a timestamp or bytes either: Spark takes a partition column's values from the path, and
// cannot parse these out of the text that Hudi's own key generators put there.
bool CanPartitionBy(const arrow::DataType& type);

// For `day(ts)` and the like.
bool CanPartitionByTime(const arrow::DataType& type);

// Whether each value has just one text, whatever wrote it and whatever type its column had then.
bool HasOneKeyText(const arrow::DataType& type);

// `type` must be a timestamp.
std::chrono::nanoseconds LengthOfUnit(const arrow::DataType& type);

// As java.sql.Timestamp prints it in Spark's zone, cut to milliseconds.
void AppendTimestampText(const TableConfig& config, const arrow::ArraySpan& array, int64_t row,
                         std::string& out);

// As AppendJavaText, but with a timestamp as text in the tables that have it so.
void AppendSpelled(const TableConfig& config, const arrow::ArraySpan& array, int64_t row,
                   std::string& out);

bool HasTimestampColumn(const std::vector<std::string>& paths, const arrow::Schema& columns);
// Whether the key or a partition column is spelled from a timestamp.
bool SpellsTimestamps(const TableConfig& config, const arrow::Schema& columns);

}  // namespace weir::hudi
