#pragma once

#include <arrow/type_fwd.h>

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>

#include "base/errors.h"
#include "base/mutex.h"
#include "base/units.h"
#include "memory/admission.h"
#include "memory/page_heap.h"
#include "memory/spill_space.h"
#include "weir/memory.h"

namespace weir::inline memory {

constexpr int64_t kLeastBudgetBytes = 128 * kMiB;

// Reached at 85%, 90% and 95% of the budget.
enum class Pressure : uint8_t { kLow, kModerate, kHigh, kCritical };

// What a budget is a limit on.
enum class BudgetScope : uint8_t {
  kLibrary,  // What Weir holds.
  kProcess,  // The process's RSS.
};

// Data that is in memory only for as long as there is room.
class Spillable {
 public:
  virtual ~Spillable() = default;
  // Moves it to disk. This is called from inside any allocation of any thread, so it must allocate
  // little, and take no lock under which anyone allocates.
  virtual Status Spill() = 0;
};

// Counts the bytes that Weir holds, and keeps them under a limit. Every large buffer either comes
// from pool() or is covered by a Reservation. It must outlive both. Thread-safe.
//
// Work keeps within the limit by plan: it leases its working memory, and data stays resident only
// in what the leases leave. A charge that does not fit all the same spills resident data, then
// waits briefly for others to free some, and then fails.
class MemoryBudget {
 public:
  // Lets tests reach, with a few rows, what otherwise takes gigabytes.
  struct Overrides {
    std::optional<Pressure> pressure;
    std::optional<int64_t> task_bytes;
  };

  // Unlimited until it is configured.
  MemoryBudget();

  // The budget that all tables of the process share. It is never destroyed.
  static MemoryBudget& OfProcess();
  // A forked child has a budget of its own, with the options that were last given here.
  static Status ConfigureProcess(const MemoryOptions& options, BudgetScope scope);

  Status Configure(const MemoryOptions& options, BudgetScope scope = BudgetScope::kLibrary);
  // Keeps `bytes` from leases and resident data, for work that has a plan of its own.
  void SetAside(int64_t bytes) { set_aside_ = bytes; }
  void Override(const Overrides& overrides);
  Overrides overrides() const;

  arrow::MemoryPool* pool() const { return pool_.get(); }
  SpillSpace& spill_space() { return spill_space_; }
  BudgetScope scope() const { return scope_; }
  int64_t limit_bytes() const { return limit_; }
  // The part of the limit that leases can have.
  int64_t workable_bytes() const;
  int64_t used_bytes() const { return used_; }
  int64_t peak_bytes() const { return peak_; }

  // Goes by what is used or, if that is more, by what is resident and leased. It rises at once but
  // falls late: high lasts until under 85%, and critical until under 90%.
  Pressure pressure();

  // Sets aside `task_bytes` each for up to `most_tasks` tasks, and for at least one. It waits while
  // other threads' leases leave no room, so hold little when calling it.
  Result<Lease> Admit(int64_t task_bytes, int most_tasks, const std::stop_token& cancelled = {});
  bool has_waiters() const { return admission_.has_waiters(); }
  // Sets aside more memory for a running task, unless the other leases leave no room.
  Result<std::optional<Lease>> TryLease(int64_t bytes);

  // Lets the budget spill `data`, which holds `bytes`, until RemoveResident gets the same
  // arguments.
  void AddResident(const std::shared_ptr<Spillable>& data, int64_t bytes);
  void RemoveResident(const Spillable* data, int64_t bytes);
  // Spills resident data, the largest first, while the load is at the critical level.
  Status Relieve();

  // Returns to the system most of what has been freed.
  void ReleaseIdle();

  // For the pool and reservations. Between a Charge and the use of fresh memory, MakeWay gives back
  // the freed pages for which there is no longer room.
  Status Charge(int64_t bytes);
  void MakeWay();
  // How much the pool may map ahead of need.
  int64_t SpareBytes() const;
  void Refund(int64_t bytes) { used_ -= bytes; }
  // Counts bytes again that were refunded a moment before they are freed. It cannot fail.
  void ChargeBack(int64_t bytes) { used_ += bytes; }

  // The error for one thing that needs more than there is.
  Status TooLarge(std::string_view what, int64_t bytes) const;

 private:
  // The limit, less a margin for what is allocated between two looks at RSS, and for spilling.
  int64_t Ceiling() const;
  int64_t Load() const;
  bool TryCharge(int64_t bytes, int64_t ceiling);
  Status ChargeWhenFull(int64_t bytes);
  // Returns false if nothing is resident.
  Result<bool> SpillLargest();
  void MeasureOverhead(bool trim);

  std::atomic<int64_t> limit_ = kUnlimitedMemory;
  std::atomic<BudgetScope> scope_ = BudgetScope::kLibrary;
  std::atomic<int64_t> used_ = 0;
  std::atomic<int64_t> peak_ = 0;
  std::atomic<int64_t> ever_charged_ = 0;
  // What the process has resident beyond what is counted: libraries, stacks and small objects.
  std::atomic<int64_t> overhead_ = 0;
  std::atomic<int64_t> overhead_after_trim_ = 0;
  std::atomic<int64_t> resident_bytes_ = 0;
  std::atomic<int64_t> set_aside_ = 0;
  std::atomic<int> spills_in_flight_ = 0;

  mutable Mutex mutex_;
  std::map<std::pair<int64_t, const Spillable*>, std::weak_ptr<Spillable>> resident_
      GUARDED_BY(mutex_);
  Pressure pressure_ GUARDED_BY(mutex_) = Pressure::kLow;
  Overrides overrides_ GUARDED_BY(mutex_);

  Admission admission_{ever_charged_};
  SpillSpace spill_space_;
  PageHeap heap_;
  std::unique_ptr<arrow::MemoryPool> pool_;
};

// Charges the budget, for as long as it lives, with memory that does not come from its pool.
class Reservation {
 public:
  explicit Reservation(MemoryBudget& budget) : budget_(budget) {}
  ~Reservation() { budget_.Refund(bytes_); }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;

  // Call it before the memory is allocated. Only growing can fail.
  Status Resize(int64_t bytes);
  int64_t bytes() const { return bytes_; }

 private:
  MemoryBudget& budget_;
  int64_t bytes_ = 0;
};

// The tightest limit on the process's cgroup and those above it, in version 1 or 2. `root` stands
// for "/".
std::optional<int64_t> CgroupMemoryLimit(const std::filesystem::path& root = "/");

// The cgroup's limit or the machine's RAM, whichever is less.
int64_t UsableMemoryBytes();

// The process's RSS, now and at its peak. Both are 0 without /proc.
int64_t ResidentBytes();
int64_t PeakResidentBytes();

}  // namespace weir::inline memory
