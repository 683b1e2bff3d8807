#pragma once

#include <functional>

#include "columns/chunk.h"
#include "config/context.h"

namespace weir::scan {

struct ReadTasks {
  std::shared_ptr<arrow::Schema> schema;
  // One for each task, never falling. All rows of a stage come out before any of the next.
  std::vector<size_t> stages;
  // Starts a task. It is called from several threads, and the context outlives the stream.
  // Started again, a task gives the same rows in the same order, though perhaps in other chunks.
  std::function<Result<std::unique_ptr<ChunkStream>>(const Context&, size_t)> open;
  int64_t task_bytes = 0;
  std::optional<int64_t> limit;
};

// Runs as many tasks at once as there are threads and memory for, from the first batch on. They
// work ahead of the consumer by a few chunks and then wait, so the context's executor must be its
// own.
std::shared_ptr<arrow::RecordBatchReader> ReadInParallel(Context context, ReadTasks tasks);

}  // namespace weir::scan
