#pragma once

#include "hudi/timeline/rewrite_plan.h"
#include "scan/slice/projection.h"
#include "write/handles/task_scope.h"

// What compaction and clustering share.
namespace weir::services {

hudi::PlannedSlice ToPlanned(const scan::FileSlice& slice);

// Fails if a slice lacks a file that a commit of the active timeline has given it. A rewrite would
// make that loss final, and hide it.
Status CheckNoFileIsMissing(const Context& context, const scan::Snapshot& snapshot,
                            std::span<const scan::FileSlice> slices);

// The partitions in which `commits` have written a file that `counts`.
Result<std::set<std::string>> PartitionsWrittenBy(const Context& context,
                                                  const hudi::TableConfig& config,
                                                  std::span<const hudi::Instant> commits,
                                                  bool (*counts)(const hudi::WriteStat&));

// Gets the payload of StampedRows as its projection.
using RewriteTask = std::function<Status(write::TaskScope&, const scan::Projection&)>;

// Returns the files that the tasks have written.
Result<std::vector<hudi::WriteStat>> RunRewrites(const txn::Job& job,
                                                 const scan::Snapshot& snapshot,
                                                 txn::InstantWriter& writer, size_t tasks,
                                                 const RewriteTask& task);

// Adds the commit's files to `result`, unless it fails.
Status CommitRewrite(const scan::Snapshot& snapshot, txn::Transaction& transaction,
                     hudi::CommitMetadata commit, ServiceResult& result);

}  // namespace weir::services
