#pragma once

#include "scan/snapshot.h"
#include "storage/context.h"
#include "weir/table.h"

namespace weir {

// Streams a snapshot. It works only while ReadNext runs, on one slice for each thread, so a slow
// consumer holds no thread and only a few chunks.
Result<std::shared_ptr<arrow::RecordBatchReader>> ScanTable(Context context, Snapshot snapshot,
                                                            const ReadOptions& options);

}  // namespace weir
