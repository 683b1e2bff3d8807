#pragma once

#include "config/context.h"
#include "hudi/file_names.h"
#include "hudi/timeline/timeline.h"

// The plans of compactions, clusterings and overwrites.
namespace weir::hudi {

struct PlannedSlice {
  FileGroupId group;
  std::string instant;  // The instant that its logs build on.
  std::string base;     // Bare names. There may be no base file.
  std::vector<std::string> logs;
  // The sizes are written to a plan, and not read back.
  int64_t base_bytes = 0;
  int64_t log_bytes = 0;
};

struct RewritePlan {
  std::vector<PlannedSlice> slices;  // None for an overwrite.
  bool is_own = false;               // Weir made it.
};

// Of a pending compaction, clustering or replacecommit. Other writes have an empty plan.
Result<RewritePlan> ReadRewritePlan(const Context& context, const Instant& instant,
                                    int table_version);

Result<std::string> SerializeCompactionPlan(const Context& context,
                                            const std::vector<PlannedSlice>& slices);
// The slices of each batch are merged with each other.
Result<std::string> SerializeClusteringPlan(const Context& context,
                                            const std::vector<std::vector<PlannedSlice>>& batches,
                                            const std::vector<std::string>& sort_by,
                                            int64_t target_file_bytes);
Result<std::string> SerializeOverwritePlan(const Context& context);

}  // namespace weir::hudi
