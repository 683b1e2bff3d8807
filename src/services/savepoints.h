#pragma once

#include "write/job.h"

namespace weir {

// `time` is a user's, or empty for now.
Result<SavepointInfo> CreateSavepoint(Job& job, const std::string& time, const std::string& comment,
                                      bool dry_run);
Result<std::vector<SavepointInfo>> ListSavepoints(const Context& context, const Snapshot& snapshot);
Result<SavepointInfo> DropSavepoint(Job& job, const std::string& instant, bool dry_run);
// The paths of those that a savepoint needs.
Result<std::vector<std::string>> FindMissingFiles(const Context& context, const Snapshot& snapshot,
                                                  const Instant& savepoint);

// An empty `savepoint` stands for the latest. It has happened once its plan is on the timeline; a
// failure from then on is kCommitUnknown, and the next writer finishes it.
Result<ServiceResult> Restore(Job& job, const std::string& savepoint, bool dry_run);

}  // namespace weir
