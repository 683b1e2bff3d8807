#include "base/executor.h"

#include <sched.h>

#include <algorithm>

#include "base/interrupt.h"
#include "base/profile.h"

namespace weir::inline base {
namespace {

// How many loop bodies enclose the code that this thread is running.
thread_local int current_depth = 0;

int UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

struct Executor::Loop {
  const std::function<Status(size_t)>* body;
  size_t count;
  size_t at_once;
  int depth;
  Profiler* profiler;  // Of the thread that started it.
  size_t next GUARDED_BY(&Executor::mutex_) = 0;
  size_t running GUARDED_BY(&Executor::mutex_) = 0;
  size_t failed_index GUARDED_BY(&Executor::mutex_) = 0;
  Status failure GUARDED_BY(&Executor::mutex_);

  bool HasWork() const REQUIRES(&Executor::mutex_) { return next < count && failure.ok(); }
  bool CanStart() const REQUIRES(&Executor::mutex_) { return HasWork() && running < at_once; }
};

Executor::Executor(int threads, std::stop_token cancelled)
    : threads_(threads > 0 ? threads : UsableCores()), cancelled_(std::move(cancelled)) {}

Status Executor::CheckWanted() const {
  return cancelled_.stop_requested() ? Status::Cancelled("cancelled") : CheckNotStopped();
}

// Every chunk of every read and write passes through some loop, so this is where they stop.
Status Executor::RunBody(const std::function<Status(size_t)>& body, size_t index) const {
  const StopScope scope(cancelled_);
  ARROW_RETURN_NOT_OK(CheckNotStopped());
  return Guarded([&] { return body(index); });
}

Executor::~Executor() {
  {
    const MutexLock lock(mutex_);
    WEIR_ASSERT(loops_.empty());
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

Status Executor::ParallelFor(size_t count, int64_t at_once,
                             const std::function<Status(size_t)>& body) {
  if (threads_ == 1 || count <= 1 || at_once <= 1) {
    for (size_t i = 0; i < count; ++i) ARROW_RETURN_NOT_OK(RunBody(body, i));
    return Status::OK();
  }
  Loop loop{.body = &body,
            .count = count,
            .at_once = static_cast<size_t>(at_once),
            .depth = current_depth,
            .profiler = Profiler::Current()};
  MutexLock lock(mutex_);
  size_t wanted = std::min(count, loop.at_once) - 1;
  for (const Loop* other : loops_)
    wanted += std::min(other->running + (other->count - other->next), other->at_once);
  while (workers_.size() < std::min<size_t>(wanted, threads_ - 1))
    workers_.emplace_back([this] { WorkUntilStopped(); });
  loops_.push_back(&loop);
  changed_.notify_all();
  while (loop.HasWork() || loop.running > 0) {
    // While waiting, take only work that is as fine-grained as our own, which ends soon.
    Loop* work = loop.CanStart() ? &loop : FindWork(std::max(loop.depth, 1));
    if (work != nullptr) {
      RunOne(*work);
    } else {
      changed_.wait(lock);
    }
  }
  std::erase(loops_, &loop);
  return loop.failure;
}

Executor::Loop* Executor::FindWork(int min_depth) const {
  // The outermost loop has the largest pieces, which need the least coordination.
  Loop* best = nullptr;
  for (Loop* loop : loops_) {
    if (loop->CanStart() && loop->depth >= min_depth &&
        (best == nullptr || loop->depth < best->depth)) {
      best = loop;
    }
  }
  return best;
}

void Executor::RunOne(Loop& loop) {
  WEIR_ASSERT(loop.CanStart());
  const size_t index = loop.next++;
  ++loop.running;
  const int outer_depth = std::exchange(current_depth, loop.depth + 1);
  const ProfileScope for_its_job(loop.profiler);
  Status status = Unlocked(mutex_, [&] { return RunBody(*loop.body, index); });
  current_depth = outer_depth;
  if (!status.ok() && (loop.failure.ok() || index < loop.failed_index)) {
    loop.failure = std::move(status);
    loop.failed_index = index;
  }
  const bool was_full = loop.running-- == loop.at_once;
  if (loop.HasWork() ? was_full : loop.running == 0) changed_.notify_all();
}

void Executor::WorkUntilStopped() {
  MutexLock lock(mutex_);
  while (!stopping_) {
    if (Loop* work = FindWork(0)) {
      RunOne(*work);
    } else {
      changed_.wait(lock);
    }
  }
}

}  // namespace weir::inline base
