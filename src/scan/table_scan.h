#pragma once

#include "scan/parallel_reader.h"
#include "scan/selection.h"

namespace weir::scan {

// What a snapshot, read-optimized, as-of or incremental query reads.
struct ScanPlan {
  Snapshot snapshot;
  Selection query;
  std::vector<FileSlice> slices;
  std::string next_since;  // May be empty.
};

// A query gives its filter as `bound`, in place of the options'. That is not for a range of time.
Result<ScanPlan> PlanScan(const Context& context, Snapshot latest, const ReadOptions& options,
                          const sql::Predicate& bound = {});

Result<ReadTasks> TasksOfScan(const Context& context, ScanPlan plan, const ReadOptions& options);

// Reads the plan's slices side by side, on the context's threads, each of which calls `visit`.
// `visit_bytes` is the memory that one such call needs.
Status ForEachChunkOfScan(const Context& context, const ScanPlan& plan,
                          const std::function<Status(const Chunk&)>& visit,
                          int64_t visit_bytes = 0);

// Of the slices as they are read.
Result<int64_t> CountRows(const Context& context, const Snapshot& snapshot,
                          std::vector<FileSlice> slices);

// Fails if the table has a merge rule that we lack.
Status CheckMergeable(const Context& context, const hudi::TableConfig& config);

// Sets all but the stages and `open`, for tasks that each hold `slices` open slices.
Result<ReadTasks> PrepareTasks(const Context& context, const Snapshot& snapshot,
                               const Selection& query, const ReadOptions& options,
                               const std::string& next_since, int slices);

}  // namespace weir::scan
