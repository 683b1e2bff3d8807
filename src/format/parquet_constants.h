#pragma once

#include "format/parquet_reader.h"

namespace weir {

// As ParquetFile::Read, but a short string that statistics show to be in every row of its column is
// neither fetched nor decoded, and comes last. Each partition column of a base file is like that.
Result<std::shared_ptr<arrow::RecordBatchReader>> ReadSparingConstants(
    const ParquetFile& file, const std::vector<int>& row_groups, const arrow::Schema& wanted,
    int64_t batch_bytes, arrow::MemoryPool* pool);

}  // namespace weir
