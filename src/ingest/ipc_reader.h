#pragma once

#include "ingest/input_file.h"

namespace weir {

// An Arrow IPC file or stream. A stream that lacks its end marker counts as cut short.
Result<std::shared_ptr<arrow::RecordBatchReader>> ReadArrowIpc(InputFile& file,
                                                               arrow::MemoryPool* pool);
Result<std::shared_ptr<arrow::RecordBatchReader>> ReadArrowStream(
    std::shared_ptr<arrow::io::InputStream> bytes, arrow::MemoryPool* pool);

}  // namespace weir
