#pragma once

#include <functional>

#include "format/commit_metadata.h"
#include "scan/snapshot.h"

namespace weir {

// One of `count` sets of partitions, which have about as many each.
struct PartitionShare {
  uint64_t number = 0;
  uint64_t count = 1;

  bool Has(std::string_view partition) const;
  // Without the files of other partitions.
  CommitMetadata Of(CommitMetadata commit) const;
  bool is_last() const { return number + 1 == count; }
};

// Checks the table in as many shares as it takes for the files of one to fit the budget, and joins
// the results. A fault that several shares find is reported once. A key that holds across
// partitions needs all of them in one.
Result<CheckResult> CheckInShares(const Context& context, const Snapshot& snapshot,
                                  const std::function<Result<CheckResult>(PartitionShare)>& check);

}  // namespace weir
