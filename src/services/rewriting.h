#pragma once

#include "format/rewrite_plan.h"
#include "scan/projection.h"
#include "write/task_scope.h"

// What compaction and clustering share.
namespace weir {

PlannedSlice ToPlanned(const FileSlice& slice);

// Fails if a slice lacks a file that a commit of the active timeline has given it. A rewrite would
// make that loss final, and hide it.
Status CheckNoFileIsMissing(const Context& context, const Snapshot& snapshot,
                            std::span<const FileSlice> slices);

// The partitions in which `commits` have written a file that `counts`.
Result<std::set<std::string>> PartitionsWrittenBy(const Context& context, const TableConfig& config,
                                                  std::span<const Instant> commits,
                                                  bool (*counts)(const WriteStat&));

// Gets the payload of StampedRows as its projection.
using RewriteTask = std::function<Status(TaskScope&, const Projection&)>;

// Returns the files that the tasks have written.
Result<std::vector<WriteStat>> RunRewrites(const Job& job, const Snapshot& snapshot,
                                           InstantWriter& writer, size_t tasks,
                                           const RewriteTask& task);

// Adds the commit's files to `result`, unless it fails.
Status CommitRewrite(const Snapshot& snapshot, Transaction& transaction, CommitMetadata commit,
                     ServiceResult& result);

}  // namespace weir
