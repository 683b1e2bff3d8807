#pragma once

#include "format/parquet_columns.h"
#include "memory/workspace.h"

namespace weir {

// DecodeColumns for a row group whose columns' pages do not fit in memory together. It decodes a
// few columns at a time to the spill file, all before it returns, and the stream joins them up
// again.
Result<std::unique_ptr<ChunkStream>> StageColumns(const ParquetSource& file, RowGroupPlan row_group,
                                                  const std::vector<ColumnToRead>& columns,
                                                  int64_t batch_bytes,
                                                  const std::shared_ptr<Workspace>& work);

}  // namespace weir
