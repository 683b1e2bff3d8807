#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <thread>

#include "base/errors.h"
#include "base/mutex.h"

namespace weir::inline base {

// Calls `tick` on a thread of its own after each `interval`, until it is destroyed. A tick that
// fails is not the last.
class Ticker {
 public:
  Ticker(std::chrono::milliseconds interval, std::function<Status()> tick);
  ~Ticker();

 private:
  Mutex mutex_;
  std::condition_variable changed_;
  bool stopping_ GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace weir::inline base
