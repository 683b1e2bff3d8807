#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <optional>
#include <set>
#include <stop_token>
#include <thread>
#include <utility>

#include "base/mutex.h"

namespace weir::inline memory {

class Admission;

// Working memory that is set aside until this is destroyed. It is a plan, not a charge: what the
// tasks allocate is counted as they do so.
class Lease {
 public:
  Lease(Lease&& other) noexcept
      : from_(std::exchange(other.from_, nullptr)),
        bytes_(other.bytes_),
        tasks_(other.tasks_),
        holder_(other.holder_) {}
  Lease& operator=(Lease&&) = delete;
  ~Lease();

  // How many tasks it lets run at once.
  int tasks() const { return tasks_; }

 private:
  friend class Admission;
  Lease(Admission& from, int64_t bytes, int tasks, std::thread::id holder)
      : from_(&from), bytes_(bytes), tasks_(tasks), holder_(holder) {}

  Admission* from_;
  int64_t bytes_;
  int tasks_;
  std::thread::id holder_;
};

// Shares working memory among the reads and writes of a process, first come, first served.
// Thread-safe.
class Admission {
 public:
  // The most of the workable memory that one lease takes for several tasks. The rest is for
  // resident data, and lets a second read or write start.
  static constexpr int kMostPercent = 65;

  // `activity` changes for as long as any work goes on.
  explicit Admission(const std::atomic<int64_t>& activity) : activity_(activity) {}

  // Waits until `workable` has room for one task, or nothing else is leased. A holder may itself be
  // waiting for the caller, so it does not wait if the thread holds a lease, nor once all work has
  // stood still for a second. A caller that is cancelled stops waiting when it is first in line.
  Lease Admit(int64_t task_bytes, int most_tasks, int64_t workable,
              const std::stop_token& cancelled);
  std::optional<Lease> TryLease(int64_t bytes, int64_t workable);
  // From now on, this thread's leases count as those of `owner`, which waits for its work.
  static void ActFor(std::thread::id owner);

  int64_t leased_bytes() const { return leased_; }
  bool has_waiters() const { return tickets_served_ != tickets_given_; }

 private:
  friend class Lease;
  void WaitForTurn(int64_t bytes, int64_t workable, const std::stop_token& cancelled,
                   MutexLock& lock) REQUIRES(mutex_);
  void End(const Lease& lease);

  const std::atomic<int64_t>& activity_;
  Mutex mutex_;
  std::condition_variable_any changed_;
  std::atomic<int64_t> leased_ = 0;
  std::multiset<std::thread::id> holders_ GUARDED_BY(mutex_);
  std::atomic<uint64_t> tickets_given_ = 0;
  std::atomic<uint64_t> tickets_served_ = 0;
};

}  // namespace weir::inline memory
