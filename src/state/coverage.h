#pragma once

#include <set>
#include <string>

#include "hudi/timeline/timeline.h"

namespace weir::state {

// Which commits a stored summary has taken in: all that began by `through`, but for those that were
// pending.
struct Coverage {
  std::string through;
  std::set<std::string> pending;

  // Of a summary of all the commits that the timeline counts.
  static Coverage Of(const hudi::Timeline& timeline) {
    Coverage all{timeline.latest_time()};
    for (const hudi::Instant& instant : timeline.instants()) {
      if (instant.is_pending_write()) all.pending.insert(instant.time);
    }
    return all;
  }

  bool Has(const std::string& instant) const {
    return instant <= through && !pending.contains(instant);
  }

  // The timeline's commits that it lacks, in the order that they completed.
  std::vector<hudi::Instant> MissingOf(const hudi::Timeline& timeline) const {
    std::vector<hudi::Instant> missing;
    for (const hudi::Instant* commit : timeline.CommitsInPlace()) {
      if (!Has(commit->time)) missing.push_back(*commit);
    }
    return missing;
  }
};

}  // namespace weir::state
