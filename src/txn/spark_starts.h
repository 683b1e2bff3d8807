#pragma once

#include "txn/job.h"

namespace weir::txn {

// Spark takes an instant for a write, and only later notes which commits it need not check for
// conflicts. If one of ours with a later instant completes in between, Spark builds on our base
// file under an older name, and its own is never read.
//
// So call this before committing base files. It returns once every older write of Spark's is
// inflight or dead. It fails with kConflict if that takes as long as the job would wait for the
// lock, or at once if the job holds the lock, which Spark needs in order to get that far.
Status AwaitSparkStarts(Job& job, const hudi::TableConfig& config, const std::string& instant,
                        std::chrono::steady_clock::time_point began);

// How old a write may be that Spark has yet to put on the timeline, if there can be one.
std::optional<std::string> EarliestUnshownInstant(const Job& job, const hudi::TableConfig& config,
                                                  const hudi::Timeline& timeline);

}  // namespace weir::txn
