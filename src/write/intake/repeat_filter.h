#pragma once

#include <deque>

#include "base/mutex.h"
#include "memory/pool_vector.h"
#include "spine/spine.h"

namespace weir::write {

// Rules out that a shard has a key twice, by a hash of each row's shard and key, so that the rows
// themselves need not be merged, or read back from disk, to find that out.
class RepeatFilter : public Spillable, public std::enable_shared_from_this<RepeatFilter> {
 public:
  explicit RepeatFilter(std::shared_ptr<Workspace> work);
  ~RepeatFilter() override { work_->budget().RemoveResident(this, resident_bytes_); }

  // Thread-safe.
  Status Add(const Strings& keys, std::span<const spine::Placement> placements);
  Status Spill() override;
  // False is certain. Call it after the last Add, with a lease for `at_once` tasks.
  Result<bool> MayRepeat(int at_once);

 private:
  // Hashes that start with the same bits are a group. One at a time fits in the processor's cache.
  std::vector<std::span<const uint64_t>> ResidentParts(size_t group) const;
  Result<bool> MayRepeatIn(size_t group) const;
  bool HasRoomForAGroup() const;
  void SetResidentBytes(int64_t bytes);

  std::shared_ptr<Workspace> work_;
  Mutex mutex_;  // Guards the rest until it is sealed.
  bool is_sealed_ = false;
  int64_t count_ = 0;
  std::vector<PoolVector<uint64_t>> resident_;  // Each is of one Add, in the order of groups.
  int64_t resident_bytes_ = 0;                  // As far as the budget may spill them.
  std::deque<SpillBlocks> spilled_;             // By group.
};

}  // namespace weir::write
