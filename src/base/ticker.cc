#include "base/ticker.h"

#include "base/profile.h"

namespace weir::inline base {

Ticker::Ticker(std::chrono::milliseconds interval, std::function<Status()> tick)
    : thread_(ForSameJob([this, interval, tick = std::move(tick)] {
        MutexLock lock(mutex_);
        while (!changed_.wait_for(lock, interval, [this]() REQUIRES(mutex_) { return stopping_; }))
          std::ignore = Unlocked(mutex_, [&] { return Guarded(tick); });
      })) {}

Ticker::~Ticker() {
  {
    const MutexLock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

}  // namespace weir::inline base
