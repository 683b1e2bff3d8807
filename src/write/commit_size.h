#pragma once

#include <unordered_set>

#include "write/plan/write_plan.h"

// A commit is one record that lists its files, and whoever writes or reads it holds it whole. So a
// write that would have too many for the budget is refused before it writes any.
namespace weir::write {

// What a file takes while its commit is written or read. A log's entry names its slice's others.
int64_t CommittedFileBytes(std::string_view partition, size_t earlier_logs = 0);

// Counts the places that an input's rows go to, each of which gets a file. For one thread at a
// time.
class DestinationCounter {
 public:
  // The arguments must outlive it.
  DestinationCounter(const MemoryBudget& budget, const hudi::TableConfig& config)
      : budget_(budget), config_(config) {}

  // Fails once there are too many.
  Status Add(const Destination& destination);

 private:
  const MemoryBudget& budget_;
  const hudi::TableConfig& config_;
  std::unordered_set<uint64_t> hashes_;
  int64_t bytes_ = 0;
};

// Fails if the plan changes or replaces more file groups than a commit has room for.
Status CheckCommitFits(const MemoryBudget& budget, const hudi::TableConfig& config,
                       const WritePlan& plan);

}  // namespace weir::write
