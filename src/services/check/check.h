#pragma once

#include <functional>

#include "hudi/timeline/commit_metadata.h"
#include "scan/file_slices.h"
#include "scan/snapshot.h"
#include "weir/results.h"

namespace weir::services {

// Takes no lock. Beside writers, what it finds may only be the snapshot going out of date.
Result<CheckResult> CheckSoundness(const Context& context, scan::Snapshot snapshot);

// One of `count` sets of partitions, which have about as many each.
struct PartitionShare {
  uint64_t number = 0;
  uint64_t count = 1;

  bool Has(std::string_view partition) const;
  // Without the files of other partitions.
  hudi::CommitMetadata Of(hudi::CommitMetadata commit) const;
  bool is_last() const { return number + 1 == count; }
};

// Checks the table in as many shares as it takes for the files of one to fit the budget, and joins
// the results. A fault that several shares find is reported once. A key that holds across
// partitions needs all of them in one.
Result<CheckResult> CheckInShares(const Context& context, const scan::Snapshot& snapshot,
                                  const std::function<Result<CheckResult>(PartitionShare)>& check);

// Fails with kCorrupt unless Hudi's metadata table gives the snapshot the files that storage does.
Status CheckMetadataAgrees(const Context& context, const scan::Snapshot& snapshot,
                           PartitionShare share, const std::vector<scan::FileSlice>& stored);

}  // namespace weir::services
