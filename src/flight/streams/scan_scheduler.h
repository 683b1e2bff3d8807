#pragma once

#include <condition_variable>
#include <list>
#include <thread>

#include "base/mutex.h"
#include "flight/metrics.h"
#include "flight/streams/scan_state.h"

namespace weir::flight {

// Runs the scans of all streams on one set of threads, a chunk at a time and in turn. No thread
// ever waits for a client. When memory is short, streams whose clients are behind give up their
// open files and what they have made ahead. Thread-safe.
class ScanScheduler {
 public:
  ScanScheduler(const Limits& limits, int threads, StreamPool& pool, Metrics& metrics);

  // The table's context, with the sizes that scans have here.
  Context ContextFor(Context table) const;
  // This must outlive the result.
  Result<std::unique_ptr<Outflow>> Start(const Context& table, scan::ReadTasks tasks);

 private:
  class Stream;
  struct Turn {
    Stream* stream = nullptr;
    ScanState::Task* task = nullptr;
  };

  int64_t Watermark() const REQUIRES(mutex_);
  Turn NextTurn() REQUIRES(mutex_);
  bool MakeRoomInPool(int64_t watermark) REQUIRES(mutex_);
  bool MakeRoomForTask(const Stream& stream, int64_t watermark) REQUIRES(mutex_);
  void Run(const Turn& turn) REQUIRES(mutex_);  // Unlocks while the step runs.

  void Work(const std::stop_token& stopping);

  const Limits limits_;
  const WorkSizes sizes_;
  StreamPool& pool_;
  Metrics& metrics_;
  const std::shared_ptr<Executor> helpers_;  // For the columns of scans with few files.

  Mutex mutex_;
  std::condition_variable_any has_work_;
  std::list<Stream*> streams_ GUARDED_BY(mutex_);  // The one that has waited longest is first.
  uint64_t changes_ GUARDED_BY(mutex_) = 0;
  int64_t open_bytes_ GUARDED_BY(mutex_) = 0;
  int64_t running_ GUARDED_BY(mutex_) = 0;
  std::vector<std::jthread> workers_;
};

}  // namespace weir::flight
