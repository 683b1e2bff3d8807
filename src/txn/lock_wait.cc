#include "txn/lock_wait.h"

#include "base/interrupt.h"
#include "base/log.h"
#include "base/random.h"

namespace weir::txn {

Status LockWait::For(const std::string& obstacle) {
  ARROW_RETURN_NOT_OK(CheckNotStopped());
  const auto waited = std::chrono::steady_clock::now() - start_;
  if (waited >= most_) {
    return Conflict(obstacle, "; try again, or raise hoodie.write.lock.wait_time_ms from ",
                    most_.count());
  }
  if (waited > std::chrono::seconds(5) && !std::exchange(has_remarked_, true)) {
    Log(LogLevel::kInfo, "waiting, since " + obstacle);
  }
  pause_ = std::min(2 * pause_, longest_pause_);
  return Pause(std::chrono::milliseconds(1 + (Random().NextBits() % pause_.count())));
}

}  // namespace weir::txn
