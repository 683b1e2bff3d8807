#pragma once

#include <arrow/type_fwd.h>
#include <parquet/type_fwd.h>

#include <memory>
#include <vector>

#include "base/errors.h"
#include "base/executor.h"
#include "codec/parquet/column_reader.h"
#include "columns/chunk.h"
#include "memory/workspace.h"

namespace weir::pq {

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

// DecodeColumns for a row group whose columns' pages do not fit in memory together. It decodes a
// few columns at a time to the spill file, all before it returns, and the stream joins them up
// again.
Result<std::unique_ptr<ChunkStream>> StageColumns(const ParquetSource& file, RowGroupPlan row_group,
                                                  const std::vector<ColumnToRead>& columns,
                                                  int64_t batch_bytes,
                                                  const std::shared_ptr<Workspace>& work);

// Arrow notes in a footer which columns were dictionaries or views, and decodes them as such again.
// Those readers cannot be bounded: a dictionary's keeps every value of its row group. So this
// changes the note in `footer`, from which Arrow has made `schema`, to give them as plain values.
// Returns whether there were any.
Result<bool> NotePlainTypes(const arrow::Schema& schema, parquet::FileMetaData& footer,
                            arrow::MemoryPool* pool);

}  // namespace weir::pq
