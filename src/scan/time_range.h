#pragma once

#include "scan/past.h"
#include "weir/table.h"

namespace weir {

// The writes that completed after `since` and by `until`.
struct TimeRange {
  Past past;  // From `since` on.
  size_t count;
  Snapshot end;
  std::string next_since;
  bool from_start;  // `since` is the earliest time.

  // Fails with kHistoryGone if a restore has undone what a reader may have seen by `since`.
  static Result<TimeRange> Load(const Context& context, Snapshot latest,
                                const ReadOptions& options);

  std::span<const History::Write> writes() const {
    return std::span(past.history().writes).first(count);
  }
};

// The time after which every write that the snapshot lacks has completed, or will. Empty if there
// is no such time.
std::string NextSince(const Snapshot& snapshot);

}  // namespace weir
