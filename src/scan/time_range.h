#pragma once

#include "scan/past.h"
#include "sql/prune/predicate.h"
#include "weir/options.h"

namespace weir::scan {

// The writes that completed after `since` and by `until`.
struct TimeRange {
  Past past;  // From `since` on.
  size_t count;
  Snapshot end;
  std::string since;
  std::string next_since;

  // Fails with kHistoryGone if a restore has undone what a reader may have seen by `since`. Without
  // `always_with_commits`, a range from the earliest time does not read what each write did.
  static Result<TimeRange> Load(const Context& context, Snapshot latest, const ReadOptions& options,
                                bool always_with_commits);

  std::span<const hudi::History::Write> writes() const {
    return std::span(past.history().writes).first(count);
  }

  // Fails with kHistoryGone if the partitions that `filter` admits show traces of a write in the
  // range that no timeline has, as when archive files have been deleted.
  Status CheckComplete(const Context& context, const sql::Predicate& filter) const;
};

// The time after which every write that the snapshot lacks has completed, or will. Empty if there
// is no such time.
std::string NextSince(const Context& context, const Snapshot& snapshot);

}  // namespace weir::scan
