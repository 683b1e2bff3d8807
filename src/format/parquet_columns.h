#pragma once

#include <memory>
#include <vector>

#include "base/executor.h"
#include "format/parquet_column_reader.h"
#include "spine/chunk.h"

namespace weir {

struct RowGroupPlan {
  int index = 0;
  int64_t rows = 0;
  int64_t batch_rows = 0;  // No batch crosses a multiple of this.
};

// Decodes the columns side by side into chunks of about `batch_bytes`, however the size of the rows
// varies. Only one such stream of a file may be read at a time, and the file must outlive it.
std::unique_ptr<ChunkStream> DecodeColumns(const ParquetSource& file, RowGroupPlan row_group,
                                           std::vector<ColumnToRead> columns, int64_t batch_bytes,
                                           Executor& executor);

}  // namespace weir
