#pragma once

#include "txn/job.h"

// What the cleaner may delete, as far as the timeline alone can tell. Archival must respect it too.
namespace weir::services {

// The first commit whose past must stay readable: files that it or a later one has superseded are
// kept. Null if that goes for all. It is never later than a pending write.
const hudi::Instant* EarliestRetained(const hudi::Timeline& timeline, const Retention& retention,
                                      TimePoint now);

// Adds what the table's views still need.
Result<Retention> WithHolds(const txn::Job& job, Retention retention);

// The commits that have superseded files, and that no clean has seen to.
struct Uncleaned {
  std::string first;  // Empty if there is none.
  std::set<std::string> partitions;

  // Looks at the commits that began before `end`.
  static Result<Uncleaned> Find(const Context& context, const hudi::TableConfig& config,
                                const hudi::Timeline& timeline, const std::string& end);
};

}  // namespace weir::services
