#pragma once

#include "format/table_schema.h"

namespace weir {

// The schema with the types of `wider`, which has its fields in order, some of other types, and
// may have more after them. All else that the Avro schema says, such as names and docs, stays.
Result<TableSchema> WidenSchema(const TableSchema& schema, const arrow::Schema& wider);

}  // namespace weir
