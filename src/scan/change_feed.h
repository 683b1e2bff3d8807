#pragma once

#include "scan/snapshot.h"
#include "weir/table.h"

namespace weir {

// See Table::Changes. The context is as for ReadInParallel.
Result<std::shared_ptr<arrow::RecordBatchReader>> ReadChanges(Context context, Snapshot latest,
                                                              const ReadOptions& options);

}  // namespace weir
