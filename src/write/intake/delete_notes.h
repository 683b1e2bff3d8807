#pragma once

#include "base/mutex.h"
#include "write/intake/intake.h"

namespace weir::write {

// Collects, while the input is read, what remembering deletes needs of it, so that its rows need
// not be read again for that. Thread-safe.
class DeleteNotes {
 public:
  // The context must outlive it.
  DeleteNotes(const Context& context, const scan::Snapshot& snapshot, Operation operation);

  // The first placements are those of the versions, in their order.
  Status Add(const Chunk& versions, std::span<const spine::Placement> placements, int64_t arrival);
  // Sets `ordered_deletes` and `oldest` of an input that has its spine.
  Status Finish(SortedInput& input);

 private:
  const Context& context_;
  hudi::MergeRule rule_;
  std::shared_ptr<spine::Spine> deletes_;  // Null if the input has nothing but deletes.
  bool finds_oldest_;
  Mutex mutex_;
  bool has_deletes_ GUARDED_BY(mutex_) = false;
  std::optional<std::string> oldest_ GUARDED_BY(mutex_);
};

}  // namespace weir::write
