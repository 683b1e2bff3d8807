#pragma once

#include "txn/job.h"

// What the cleaner may delete, as far as the timeline and its archive can tell.
namespace weir::services {

// The first active commit whose past must stay readable: files that it or a later one has
// superseded are kept. Null if that goes for all. It is never later than a pending write.
const hudi::Instant* EarliestRetained(const hudi::Timeline& timeline, const Retention& retention,
                                      TimePoint now);

// The same, but it may be an archived commit. Only this one says what may be deleted.
Result<std::optional<hudi::Instant>> FindEarliestRetained(const Context& context,
                                                          const hudi::TableConfig& config,
                                                          const hudi::Timeline& timeline,
                                                          const Retention& retention);

// Whether archival takes commits that the cleaner still retains, so that the cleaner goes by the
// table's PastTally. Otherwise they stay on the active timeline, as Hudi leaves them.
bool ArchivesRetainedCommits(const ServicePolicy& policy, const hudi::TableConfig& config);

// The commits that stay on the active timeline for the cleaner's sake.
Retention ActiveRetention(const ServicePolicy& policy, const hudi::TableConfig& config);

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
