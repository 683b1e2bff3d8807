#pragma once

#include <condition_variable>
#include <list>
#include <stop_token>

#include "base/mutex.h"
#include "flight/transport/call.h"

namespace weir::flight {

// Shares out a number of units, first come, first served. Thread-safe.
class Semaphore {
 public:
  // Holds its units until it is destroyed or reset.
  using Pass = std::shared_ptr<void>;

  explicit Semaphore(int64_t capacity) : capacity_(capacity) {}

  // More units than there are count as all. Null if the time is up or the call cancelled.
  Pass Enter(const std::stop_token& cancelled, std::optional<Milliseconds> patience,
             int64_t units = 1);

  int64_t taken() const { return taken_; }
  int64_t waiting() const { return waiting_; }

 private:
  void WakeFirst() REQUIRES(mutex_) {
    if (!line_.empty()) line_.front().notify_one();
  }

  const int64_t capacity_;
  Mutex mutex_;
  std::list<std::condition_variable_any> line_ GUARDED_BY(mutex_);
  std::atomic<int64_t> taken_ = 0;
  std::atomic<int64_t> waiting_ = 0;
};

// Takes one unit for the call, or fails as unavailable if the time is up. `full` names what the
// units stand for, such as "queries running".
Result<Semaphore::Pass> AwaitTurn(Semaphore& semaphore, const Call& call,
                                  std::optional<Milliseconds> patience, std::string_view full);

// Lets in one call for each table, and a number of them in all. Thread-safe.
class TableSemaphore {
 public:
  explicit TableSemaphore(int64_t capacity) : all_(capacity) {}

  // Waits for as long as it takes, unless the call is cancelled.
  Result<Semaphore::Pass> Enter(const Call& call, const std::string& table);

 private:
  Semaphore all_;
  Mutex mutex_;
  std::map<std::string, std::weak_ptr<Semaphore>> tables_ GUARDED_BY(mutex_);
};

}  // namespace weir::flight
