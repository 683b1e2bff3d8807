#pragma once

#include "codec/parquet/reader.h"
#include "sql/prune/bounds.h"

namespace weir::hudi {

// What a row group's statistics say of the column at `path`, once it is converted to `type`. A
// column that the file lacks is null.
sql::Bounds BoundsOfColumn(const pq::ParquetFile& file, int row_group, const std::string& path,
                           const arrow::DataType& type);

// As ParquetFile::ReadSpans, but a short string that statistics show to be in every row of its
// column is neither fetched nor decoded, and comes last. Each partition column of a base file is
// like that.
Result<std::shared_ptr<arrow::RecordBatchReader>> ReadSparingConstants(
    const pq::ParquetFile& file, const std::vector<pq::RowSpan>& spans, const arrow::Schema& wanted,
    int64_t batch_bytes, arrow::MemoryPool* pool);

}  // namespace weir::hudi
