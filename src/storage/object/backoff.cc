#include "storage/object/backoff.h"

#include <algorithm>
#include <thread>

#include "base/interrupt.h"
#include "base/random.h"

namespace weir::inline storage {

bool Backoff::Wait(const Setback& setback) {
  using std::chrono::milliseconds;
  constexpr int kDefaultAttempts = 8;
  constexpr int kAttemptsWhenStopped = 4;
  constexpr std::chrono::seconds kTimeWhenStopped(1);
  constexpr milliseconds kShortest(50);
  constexpr milliseconds kLongest(5000);

  ++attempts_;
  if (setback.is_throttled) ++throttled_attempts_;
  const auto elapsed = [&] { return std::chrono::steady_clock::now() - start_; };
  if (attempts_ >= most_attempts_.value_or(kDefaultAttempts + throttled_attempts_) ||
      elapsed() > kMostTime) {
    return false;
  }
  const milliseconds doubled = kShortest * (1 << std::min(attempts_ - 1, 10));
  const milliseconds half = std::min(doubled, kLongest) / 2;
  const milliseconds jitter(Random().NextBits() % half.count());
  const milliseconds pause =
      setback.retry_after
          ? std::clamp<milliseconds>(*setback.retry_after, kShortest / 2, kMostTime) +
                (jitter % kShortest)
          : half + jitter;
  if (Pause(pause).ok()) return true;
  if (attempts_ >= kAttemptsWhenStopped || elapsed() > kTimeWhenStopped) return false;
  std::this_thread::sleep_for(std::min<milliseconds>(pause, kTimeWhenStopped));
  return true;
}

std::string Backoff::Describe() const {
  const auto time =
      std::chrono::ceil<std::chrono::seconds>(std::chrono::steady_clock::now() - start_);
  return Concat(attempts_, attempts_ == 1 ? " attempt in " : " attempts in ", time.count(), " s");
}

}  // namespace weir::inline storage
