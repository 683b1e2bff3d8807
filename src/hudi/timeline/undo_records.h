#pragma once

#include "config/context.h"
#include "hudi/file_names.h"
#include "hudi/timeline/timeline.h"

// The records of rollbacks and restores.
namespace weir::hudi {

struct UndoPlan {
  std::vector<Instant> targets;  // Their times and actions, the newest first. A rollback has one.
  bool is_own = false;           // Only known of a restore.
};

Result<UndoPlan> ReadUndoPlan(const Context& context, const Instant& undo, int table_version);

// The files of each target, by its time.
using UndoneFiles = std::map<std::string, FilesByPartition>;

Result<std::string> SerializeRollbackPlan(const Context& context, const Instant& target,
                                          const FilesByPartition& files);
Result<std::string> SerializeRestorePlan(const Context& context,
                                         const std::vector<Instant>& targets,
                                         const std::string& savepoint);

// What the rollback or restore `undo` completes with.
Result<std::string> SerializeUndone(const Context& context, const Instant& undo,
                                    const std::vector<Instant>& targets, const UndoneFiles& files);

}  // namespace weir::hudi
