#pragma once

#include <arrow/type_fwd.h>

#include <functional>

#include "columns/chunk.h"
#include "memory/budget.h"

namespace weir::query {

// Takes a chunk for the consumer. It waits for room, and throws if no more is wanted.
using Push = std::function<void(Chunk)>;

// From the first batch on, it runs `produce` on a thread of its own, one chunk ahead of the
// consumer.
std::shared_ptr<arrow::RecordBatchReader> MakePushedReader(
    std::shared_ptr<arrow::Schema> schema, MemoryBudget& budget,
    std::function<void(const Push&)> produce);

}  // namespace weir::query
