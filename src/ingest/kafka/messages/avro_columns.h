#pragma once

#include "codec/avro/schema.h"
#include "columns/arrays.h"
#include "ingest/cdc/debezium_values.h"

namespace weir::ingest::kafka {

// The columns of an Avro record, with the logical types of Kafka Connect and Debezium beside Avro's
// own. They get the types that they would get from JSON with a schema.
struct AvroColumns {
  avro::SchemaPtr
      to_decode;  // The record, without the logical types that Avro's codec cannot read.
  EventSchema schema;
  std::vector<bool> are_raw;  // By column: whether it is decoded without its logical type.

  static Result<AvroColumns> Of(const avro::Schema& record);

  // Turns the decoded column of that index into one of `type`, and fails if a value would change.
  // Unless it `is_exact`, a timestamp loses what is finer than a microsecond.
  Result<ColumnPtr> Convert(int index, const ColumnPtr& decoded,
                            const std::shared_ptr<arrow::DataType>& type, bool is_exact,
                            arrow::MemoryPool* pool) const;
};

// A value that is not nested, as a file would spell it.
std::string TextOfValue(const arrow::ArraySpan& column, int64_t row);

}  // namespace weir::ingest::kafka
