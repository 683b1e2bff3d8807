#pragma once

#include <arrow/type_fwd.h>
#include <parquet/type_fwd.h>

#include "base/columns.h"
#include "base/errors.h"

namespace parquet {
class ParquetFileWriter;
class RowGroupWriter;
}  // namespace parquet

namespace weir {

// Appends a top-level column to the Parquet columns from `first_leaf` on of a buffered row group.
// Different columns may be written from different threads at once. Arrow's own file writer cannot
// do that on our executor, nor tell how large the row group has grown.
Status WriteParquetColumn(const ColumnPtr& column, const arrow::Field& field,
                          parquet::RowGroupWriter& row_group, int first_leaf,
                          arrow::MemoryPool* pool);

}  // namespace weir
