#pragma once

#include <condition_variable>
#include <functional>
#include <stop_token>
#include <thread>
#include <vector>

#include "base/errors.h"
#include "base/mutex.h"

namespace weir::inline base {

// Runs loops on a fixed number of threads, the caller's included. Loops may nest: a thread with
// nothing left to do helps with the inner loops of the others, so one large task among small ones
// still uses every core. Thread-safe.
class Executor {
 public:
  // 0 threads means one per usable core. Once `cancelled` is set, every loop fails.
  explicit Executor(int threads, std::stop_token cancelled = {});
  ~Executor();

  int threads() const { return threads_; }
  const std::stop_token& cancelled() const { return cancelled_; }
  // Fails as Cancelled if its work has been cancelled, or the process asked to stop.
  Status CheckWanted() const;

  // Calls body(0) to body(count - 1), started in that order, and returns when all have ended.
  // After a failure no more are started; the failure of the lowest index is returned.
  Status ParallelFor(size_t count, const std::function<Status(size_t)>& body) {
    return ParallelFor(count, threads_, body);
  }
  // ParallelFor with at most `at_once` calls running. Other threads help with their inner loops.
  Status ParallelFor(size_t count, int64_t at_once, const std::function<Status(size_t)>& body);

 private:
  struct Loop;

  Status RunBody(const std::function<Status(size_t)>& body, size_t index) const;

  Loop* FindWork(int min_depth) const REQUIRES(mutex_);
  void RunOne(Loop& loop) REQUIRES(mutex_);  // Unlocks while the body runs.

  void WorkUntilStopped();

  const int threads_;
  const std::stop_token cancelled_;
  Mutex mutex_;
  std::condition_variable changed_;
  std::vector<Loop*> loops_ GUARDED_BY(mutex_);
  // Each is started by the first loop that can use it.
  std::vector<std::thread> workers_ GUARDED_BY(mutex_);
  bool stopping_ GUARDED_BY(mutex_) = false;
};

}  // namespace weir::inline base
