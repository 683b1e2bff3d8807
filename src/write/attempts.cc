#include "write/attempts.h"

#include "base/interrupt.h"
#include "write/recovery.h"

namespace weir {
namespace {

bool LostToRival(const Job& job, const Snapshot& snapshot, const Status& status) {
  if (Is(ErrorKind::kConflict, status)) return !job.gave_up_waiting();
  return LacksFile(status) && snapshot.IsOutdated(job.context());
}

}  // namespace

Result<int> RunAttempts(Job& job, const std::function<Status(Snapshot)>& attempt) {
  constexpr int kOptimisticAttempts = 2;
  const Concurrency& options = job.options().concurrency;
  std::chrono::steady_clock::duration longest{};
  bool takes_lock = false;
  for (int retries = 0;; ++retries) {
    std::shared_ptr<StorageLock> lock;
    takes_lock = !takes_lock && retries >= kOptimisticAttempts && longest < options.lock_wait() / 2;
    if (takes_lock) ARROW_RETURN_NOT_OK(job.Lock().Value(&lock));
    const auto start = std::chrono::steady_clock::now();
    ARROW_ASSIGN_OR_RAISE(const Snapshot snapshot, LoadRecovered(job));
    const Status status = attempt(snapshot);
    if (status.ok()) return retries;
    if (!LostToRival(job, snapshot, status)) return status;
    if (retries >= options.retries) {
      return status.WithMessage(status.message(), "; nothing was committed in ", retries + 1,
                                retries == 0 ? " attempt" : " attempts", ", so try again");
    }
    lock = nullptr;
    longest = std::max(longest, std::chrono::steady_clock::now() - start);
    const uint64_t most_ms = uint64_t{10} << std::min(retries, 9);
    ARROW_RETURN_NOT_OK(
        Pause(std::chrono::milliseconds(job.context().random->NextBits() % most_ms)));
  }
}

}  // namespace weir
