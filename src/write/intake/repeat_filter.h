#pragma once

#include <deque>

#include "base/mutex.h"
#include "memory/pool_vector.h"
#include "spine/spine.h"

namespace weir::write {

// Rules out that a shard has a key twice, by a hash of each row's shard and key, so that the rows
// themselves need not be merged, or read back from disk, to find that out.
class RepeatFilter {
 public:
  explicit RepeatFilter(std::shared_ptr<Workspace> work);

  // Thread-safe.
  Status Add(const Strings& keys, std::span<const spine::Placement> placements);
  // False is certain. Call it after the last Add, with a lease for `at_once` tasks.
  Result<bool> MayRepeat(int at_once) const;

 private:
  // Hashes that start with the same bits are a group. One at a time fits in the processor's cache.
  std::vector<std::span<const uint64_t>> ResidentParts(size_t group) const;
  Status Spill() REQUIRES(mutex_);
  Result<bool> MayRepeatIn(size_t group) const;

  std::shared_ptr<Workspace> work_;
  Mutex mutex_;                                 // Guards the rest while hashes are added.
  std::vector<PoolVector<uint64_t>> resident_;  // Each is of one Add, in the order of groups.
  int64_t resident_bytes_ = 0;
  std::deque<SpillBlocks> spilled_;  // By group.
};

}  // namespace weir::write
