#pragma once

#include <functional>

#include "scan/file_slices.h"

// A table can have more files than one plan, or one commit, has room for in the memory budget.
namespace weir::services {

// The memory that a service may spend on the files of one part.
int64_t BytesOfPart(const MemoryBudget& budget);

// Calls `visit` with each slice of the table, one at a time and in any order, and keeps none.
Status ForEachSlice(const Context& context, const scan::Snapshot& snapshot,
                    const std::function<void(const scan::FileSlice&)>& visit);

// Hands out the slices that a compaction or clustering is to rewrite, as many at a time as one
// commit may have. It cuts between partitions where it can. Beside a part, it holds only the names
// of the partitions that are still to come.
class ServiceParts {
 public:
  // Gets a partition's slices that no service has a claim on, and erases those that it does not
  // want. It is called from several threads.
  using Choose = std::function<void(std::vector<scan::FileSlice>&)>;

  // Of some partitions or, without any given, of the table. The context must outlive it.
  ServiceParts(const Context& context, std::optional<std::set<std::string>> partitions,
               Choose choose)
      : context_(context), scope_(std::move(partitions)), choose_(std::move(choose)) {}

  // The current part as it is in the snapshot, by partition and file id. It may be empty.
  Result<std::vector<scan::FileSlice>> List(const scan::Snapshot& snapshot);
  // Moves past what was last listed. False if that was the last part.
  bool Advance();

 private:
  // Enough of the waiting ones for a part. It sets `end_`.
  std::set<std::string> NextPartitions();

  const Context& context_;
  std::optional<std::set<std::string>> scope_;
  Choose choose_;
  std::map<std::string, int64_t> waiting_;  // To what the slices that were wanted there take.
  // The part has the groups from `begin_` on and before `end_`. No value is no bound.
  std::optional<hudi::FileGroupId> begin_;
  std::optional<hudi::FileGroupId> end_;
};

}  // namespace weir::services
