#pragma once

#include "hudi/archive/history.h"

// Questions about a table's actions whose answers may lie in the archive. Each reads no further
// into the archive than it must. The context needs a workspace.
namespace weir::hudi {

// Of the archived commits that completed at `time` or later, the one that began first.
Result<std::optional<Instant>> FirstArchivedCommitSince(const Context& context,
                                                        const TableConfig& config,
                                                        const std::string& time);

// The last `count` archived commits that count on the timeline, which may be one of the past, or as
// many as there are. The one that began last comes first.
Result<std::vector<Instant>> LastArchivedCommits(const Context& context, const TableConfig& config,
                                                 const Timeline& timeline, size_t count);
// The same with their records, schemas included.
Result<std::vector<History::Write>> ReadLastArchivedCommits(const Context& context,
                                                            const TableConfig& config,
                                                            const Timeline& timeline, size_t count);

// The instant of the first commit from which on no clean has taken a file of the table's past.
// Empty if the table has no commit.
Result<std::string> OldestReadableCommit(const Context& context, const TableConfig& config,
                                         const Timeline& timeline);

// Visits the active timeline or, with `since`, all actions that had not completed by then. It does
// so one at a time, in any order. The record is empty unless the action is a completed write.
Status ForEachAction(const Context& context, const TableConfig& config, const Timeline& timeline,
                     const std::string& since,
                     const std::function<void(const Instant&, const CommitMetadata&)>& visit);

}  // namespace weir::hudi
