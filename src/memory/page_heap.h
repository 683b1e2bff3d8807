#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <set>

#include "base/forks.h"
#include "base/mutex.h"

namespace weir::inline memory {

// Large blocks, straight from the kernel. Freed pages are kept for the next block, since fresh ones
// cost a fault each. A general allocator does the same, but does not say how many it keeps, and
// cannot be told to give back just so many; holding RSS needs both. Thread-safe.
class PageHeap {
 public:
  ~PageHeap() { Trim(0); }

  // Rounds up. The sizes of blocks that the other calls take must be results of this.
  static int64_t WholePages(int64_t bytes);

  // A block made of idle pages, or null.
  uint8_t* Reuse(int64_t bytes);
  // A block of fresh pages, or null. With room for so many more idle ones, it may map those too.
  uint8_t* Map(int64_t bytes, int64_t spare_bytes);
  // Takes back a block, or the end of one.
  void Free(uint8_t* block, int64_t bytes);

  int64_t idle_bytes() const { return idle_bytes_; }
  // Gives idle pages back to the kernel until at most `bytes` are left.
  void Trim(int64_t bytes);

 private:
  void Add(uint8_t* start, int64_t bytes) REQUIRES(mutex_);
  void Remove(uint8_t* start, int64_t bytes) REQUIRES(mutex_);

  const uint64_t forks_ = ForkCount();
  Mutex mutex_;
  // The same idle ranges twice. No two of them touch.
  std::map<uint8_t*, int64_t> by_address_ GUARDED_BY(mutex_);
  std::set<std::pair<int64_t, uint8_t*>> by_size_ GUARDED_BY(mutex_);
  std::atomic<int64_t> idle_bytes_ = 0;
};

}  // namespace weir::inline memory
