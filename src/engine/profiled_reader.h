#pragma once

#include <arrow/type_fwd.h>

#include <functional>

#include "base/profile.h"

namespace weir::engine {

using OpenReader = std::function<Result<std::shared_ptr<arrow::RecordBatchReader>>()>;

// The reader that `open` gives, as a job of its own whose profile ProfileOf finds. `stage` lasts
// from the first batch that is asked for until the last has been taken.
Result<std::shared_ptr<arrow::RecordBatchReader>> OpenProfiled(JobStage stage,
                                                               const OpenReader& open);

// Null for any other reader.
std::shared_ptr<const Profiler> ProfilerOf(const arrow::RecordBatchReader& rows);

}  // namespace weir::engine
