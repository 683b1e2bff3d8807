#include "memory/budget.h"

#include <arrow/memory_pool.h>
#include <malloc.h>

#include <algorithm>
#include <thread>

#include "base/local_path.h"
#include "memory/budget_pool.h"

namespace weir::inline memory {
namespace {

constexpr int kModeratePercent = 85;
constexpr int kHighPercent = 90;
constexpr int kCriticalPercent = 95;

// What the libraries grow to, once all of their code has run.
constexpr int64_t kLeastOverheadBytes = 40 * kMiB;
// Our stacks, code, and what malloc keeps between two trims. It is assumed for the library, where
// it cannot be told from the host program's own.
constexpr int64_t kLibraryOverheadBytes = 24 * kMiB;
constexpr int64_t kLeastMarginBytes = 8 * kMiB;

thread_local bool is_spilling = false;

// What a forked child configures its own budget with.
struct Configuration {
  MemoryOptions options;
  BudgetScope scope;
};
std::atomic<const Configuration*> configuration_of_process = nullptr;

// Adds one for as long as it lives.
class Count {
 public:
  explicit Count(std::atomic<int>& number) : number_(number) { ++number_; }
  ~Count() { --number_; }
  Count(const Count&) = delete;
  Count& operator=(const Count&) = delete;

 private:
  std::atomic<int>& number_;
};

int64_t Percent(int64_t bytes, int percent) { return bytes / 100 * percent; }

int64_t LeastOverhead(BudgetScope scope) {
  return scope == BudgetScope::kProcess ? kLeastOverheadBytes : kLibraryOverheadBytes;
}

}  // namespace

MemoryBudget::MemoryBudget() : pool_(MakeBudgetPool(*this, heap_)) {}

MemoryBudget& MemoryBudget::OfProcess() {
  // Batches that we handed out may be freed while the process exits.
  return OnePerProcess([] {
    auto fresh = std::make_unique<MemoryBudget>();
    const Configuration* parents = configuration_of_process;
    // The defaults cannot be refused.
    if (parents == nullptr || !fresh->Configure(parents->options, parents->scope).ok())
      std::ignore = fresh->Configure({});
    return fresh;
  });
}

Status MemoryBudget::ConfigureProcess(const MemoryOptions& options, BudgetScope scope) {
  ARROW_RETURN_NOT_OK(OfProcess().Configure(options, scope));
  delete configuration_of_process.exchange(new Configuration{options, scope});
  return Status::OK();
}

Status MemoryBudget::Configure(const MemoryOptions& options, BudgetScope scope) {
  const int64_t limit =
      options.memory_bytes.value_or(std::max(UsableMemoryBytes() / 2, kLeastBudgetBytes));
  if (limit < kLeastBudgetBytes) {
    return InvalidInput("a memory budget of ", ByteSize(limit), " is too small; the least is 128M");
  }
  ARROW_ASSIGN_OR_RAISE(const std::string spill_dir, LocalPath(options.spill_dir));
  ARROW_RETURN_NOT_OK(spill_space_.Configure(spill_dir, options.spill_limit_bytes));
  limit_ = limit;
  scope_ = scope;
  overhead_ = overhead_after_trim_ = LeastOverhead(scope);
  if (scope == BudgetScope::kProcess) {
    // Left to itself, glibc gives each thread a heap that keeps tens of megabytes of freed memory.
    mallopt(M_MMAP_THRESHOLD, 256 * kKiB);  // NOLINT(concurrency-mt-unsafe)
    mallopt(M_TRIM_THRESHOLD, kMiB);        // NOLINT(concurrency-mt-unsafe)
    const auto heaps = static_cast<int>(std::min<int64_t>(limit / (64 * kMiB), 1024));
    mallopt(M_ARENA_MAX, heaps);  // NOLINT(concurrency-mt-unsafe)
  }
  return Status::OK();
}

void MemoryBudget::Override(const Overrides& overrides) {
  const MutexLock lock(mutex_);
  overrides_ = overrides;
}

MemoryBudget::Overrides MemoryBudget::overrides() const {
  const MutexLock lock(mutex_);
  return overrides_;
}

int64_t MemoryBudget::Ceiling() const {
  const int64_t limit = std::min(limit_.load(), kGiB * kMiB);
  return limit - std::max(kLeastMarginBytes, limit / 32);
}

int64_t MemoryBudget::workable_bytes() const {
  return Percent(Ceiling(), kCriticalPercent) - LeastOverhead(scope_) - set_aside_;
}

int64_t MemoryBudget::Load() const {
  return overhead_ +
         std::max(used_.load(), resident_bytes_ + admission_.leased_bytes() + set_aside_);
}

Pressure MemoryBudget::pressure() {
  const MutexLock lock(mutex_);
  if (overrides_.pressure) return *overrides_.pressure;
  const auto reaches = [load = Load(), all = Ceiling()](int percent) {
    return load >= Percent(all, percent);
  };
  if (reaches(pressure_ == Pressure::kCritical ? kHighPercent : kCriticalPercent)) {
    pressure_ = Pressure::kCritical;
  } else if (reaches(pressure_ >= Pressure::kHigh ? kModeratePercent : kHighPercent)) {
    pressure_ = Pressure::kHigh;
  } else {
    pressure_ = reaches(kModeratePercent) ? Pressure::kModerate : Pressure::kLow;
  }
  return pressure_;
}

Result<Lease> MemoryBudget::Admit(int64_t task_bytes, int most_tasks,
                                  const std::stop_token& cancelled) {
  Lease lease = admission_.Admit(task_bytes, most_tasks, workable_bytes(), cancelled);
  if (cancelled.stop_requested()) return Status::Cancelled("cancelled");
  ARROW_RETURN_NOT_OK(Relieve());
  return lease;
}

Result<std::optional<Lease>> MemoryBudget::TryLease(int64_t bytes) {
  if (overrides().pressure >= Pressure::kHigh) return std::nullopt;
  std::optional<Lease> lease = admission_.TryLease(bytes, workable_bytes());
  ARROW_RETURN_NOT_OK(Relieve());
  return lease;
}

void MemoryBudget::AddResident(const std::shared_ptr<Spillable>& data, int64_t bytes) {
  const MutexLock lock(mutex_);
  resident_.emplace(std::pair(bytes, data.get()), data);
  resident_bytes_ += bytes;
}

void MemoryBudget::RemoveResident(const Spillable* data, int64_t bytes) {
  const MutexLock lock(mutex_);
  if (resident_.erase({bytes, data}) > 0) resident_bytes_ -= bytes;
  WEIR_ASSERT(resident_bytes_ >= 0);
}

Status MemoryBudget::Relieve() {
  for (bool spilled = true; spilled && Load() >= Percent(Ceiling(), kCriticalPercent);) {
    ARROW_ASSIGN_OR_RAISE(spilled, SpillLargest());
  }
  return Status::OK();
}

Result<bool> MemoryBudget::SpillLargest() {
  WEIR_ASSERT(!is_spilling);
  MutexLock lock(mutex_);
  if (resident_.empty()) return false;
  const auto largest = resident_.extract(std::prev(resident_.end()));
  const int64_t bytes = largest.key().first;
  resident_bytes_ -= bytes;
  const Count in_flight(spills_in_flight_);
  lock.unlock();
  const std::shared_ptr<Spillable> data = largest.mapped().lock();
  if (data == nullptr) return true;
  const BlockSizeCap no_cap(kUnlimitedMemory);
  is_spilling = true;
  const Status status = Guarded([&] { return data->Spill(); });
  is_spilling = false;
  if (status.ok()) return true;
  AddResident(data, bytes);
  return status;
}

void MemoryBudget::ReleaseIdle() {
  // Enough is kept for a series of small calls to need no fresh pages.
  if (admission_.leased_bytes() == 0) heap_.Trim(16 * kMiB);
}

Status MemoryBudget::Charge(int64_t bytes) {
  const int64_t before = ever_charged_.fetch_add(bytes);
  const int64_t interval = Ceiling() / 256;
  if (before / interval != (before + bytes) / interval) MeasureOverhead(/*trim=*/false);
  return TryCharge(bytes, Ceiling()) ? Status::OK() : ChargeWhenFull(bytes);
}

bool MemoryBudget::TryCharge(int64_t bytes, int64_t ceiling) {
  int64_t used = used_;
  do {
    if (overhead_ + used + bytes > ceiling) return false;
  } while (!used_.compare_exchange_weak(used, used + bytes));
  int64_t peak = peak_;
  while (used + bytes > peak && !peak_.compare_exchange_weak(peak, used + bytes)) {
  }
  return true;
}

Status MemoryBudget::ChargeWhenFull(int64_t bytes) {
  using std::chrono::milliseconds;
  constexpr milliseconds kPause(5);
  constexpr milliseconds kPatience(1500);
  if (bytes + LeastOverhead(scope_) > Ceiling()) return TooLarge("one row, page or batch", bytes);
  // Spilling must be able to finish. And Arrow does not survive the refusal of some small blocks,
  // so the larger ones that come between them are refused first.
  const bool may_use_margin = is_spilling || bytes <= 20 * kKiB;
  const int64_t ceiling = Ceiling() + (may_use_margin ? kLeastMarginBytes / 2 : 0);
  if (may_use_margin && TryCharge(bytes, ceiling)) return Status::OK();
  MeasureOverhead(/*trim=*/true);
  for (milliseconds waited(0); !TryCharge(bytes, ceiling);) {
    if (!is_spilling) {
      // Whoever allocates knows of one way to fail, and must not take this for bad input.
      const Result<bool> spilled = SpillLargest();
      if (!spilled.ok()) return Status::OutOfMemory(spilled.status().message());
      if (*spilled) continue;
    }
    if (waited >= kPatience) {
      return Status::OutOfMemory(
          "this work needs at least ", ByteSize(overhead_ + used_ + bytes + limit_ - Ceiling()),
          " at once, of which ", ByteSize(bytes), " in one piece, but the memory budget is ",
          ByteSize(limit_), "; raise ", Option("memory"), ", lower ", Option("threads"),
          ", or make rows, pages and batches smaller");
    }
    std::this_thread::sleep_for(kPause);
    if (is_spilling || spills_in_flight_ == 0) waited += kPause;
    MeasureOverhead(/*trim=*/false);
  }
  return Status::OK();
}

Status MemoryBudget::TooLarge(std::string_view what, int64_t bytes) const {
  return Status::OutOfMemory(what, " needs ", ByteSize(bytes), ", more than the memory budget of ",
                             ByteSize(limit_), " has room for; raise ", Option("memory"),
                             ", or make it smaller");
}

// What is left free also serves the kernel, whose file cache counts against a cgroup's limit.
void MemoryBudget::MakeWay() { heap_.Trim(Percent(Ceiling(), kHighPercent) - overhead_ - used_); }

// None for small work, which would not use it, nor under a tight budget: what is given back of a
// huge page is free only once the kernel has split it.
int64_t MemoryBudget::SpareBytes() const {
  return used_ < 16 * kMiB
             ? 0
             : (Ceiling() / 2) - (256 * kMiB) - overhead_ - used_ - heap_.idle_bytes();
}

void MemoryBudget::MeasureOverhead(bool trim) {
  const auto measure = [&] {
    // Other threads allocate and free meanwhile, and what they move must not pass for overhead.
    const int64_t before = used_ + heap_.idle_bytes();
    const int64_t resident = ResidentBytes();
    return std::max(resident - std::max(before, used_ + heap_.idle_bytes()), kLeastOverheadBytes);
  };
  int64_t overhead = measure();
  if (trim || overhead > overhead_after_trim_ + (Ceiling() / 32)) {
    malloc_trim(0);
    overhead_after_trim_ = overhead = measure();
  }
  overhead_after_trim_ = std::min(overhead_after_trim_.load(), overhead);
  if (scope_ == BudgetScope::kProcess) overhead_ = overhead;
}

Status Reservation::Resize(int64_t bytes) {
  if (bytes > bytes_) {
    ARROW_RETURN_NOT_OK(budget_.Charge(bytes - bytes_));
    budget_.MakeWay();
  } else {
    budget_.Refund(bytes_ - bytes);
  }
  bytes_ = bytes;
  return Status::OK();
}

}  // namespace weir::inline memory

arrow::Status weir::ConfigureMemory(const MemoryOptions& options) {
  return Guarded([&] { return MemoryBudget::ConfigureProcess(options, BudgetScope::kLibrary); });
}
