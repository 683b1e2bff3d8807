#pragma once

#include <map>
#include <optional>

#include "hudi/timeline/commit_metadata.h"

// Named values that a commit sets along with its rows, such as idempotency keys. They are in the
// commit's metadata, and so are as atomic as it is. When it is archived, they move to files of our
// own, which docs/reference/format.md describes.
namespace weir::state {

struct StateEntry {
  std::string value;
  // Of the commit that set it.
  std::string instant;
  std::string completion_time;
};

// Must come before the first commit that sets state. Until then no lookup reads the archive.
Status StartKeepingState(Storage& storage, const hudi::Timeline& timeline);

// Fails if one of our files is missing or damaged.
Status CheckStoredState(const Context& context);

// The latest value that a commit of the timeline, or an archived one, has set.
Result<std::optional<StateEntry>> FindState(const Context& context, const hudi::TableConfig& config,
                                            const hudi::Timeline& timeline,
                                            const std::string& name);

// Each value that a restore could bring back, the latest among them, in no order. Of the active
// timeline it reads only the `most_commits` that completed first.
Result<std::vector<StateEntry>> FindStateHistory(const Context& context,
                                                 const hudi::TableConfig& config,
                                                 const hudi::Timeline& timeline,
                                                 const std::string& name,
                                                 size_t most_commits = SIZE_MAX);

// Reads the state of `commits`, which are about to be archived, and of any that were archived
// without it being stored. Returns the step that stores it, for when they have left the timeline.
Result<std::function<Status()>> PrepareToArchiveState(const hudi::HeldLock& lock,
                                                      const Context& context,
                                                      const hudi::TableConfig& config,
                                                      const hudi::Timeline& timeline,
                                                      std::span<const hudi::Instant> commits,
                                                      const std::string& first_kept);

}  // namespace weir::state
