#include "base/ticker.h"

namespace weir::inline base {

Ticker::Ticker(std::chrono::milliseconds interval, std::function<Status()> tick)
    : thread_([this, interval, tick = std::move(tick)] {
        std::unique_lock lock(mutex_);
        while (!changed_.wait_for(lock, interval, [this] { return stopping_; })) {
          lock.unlock();
          std::ignore = Guarded(tick);
          lock.lock();
        }
      }) {}

Ticker::~Ticker() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

}  // namespace weir::inline base
