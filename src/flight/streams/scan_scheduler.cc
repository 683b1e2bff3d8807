#include "flight/streams/scan_scheduler.h"

namespace weir::flight {
namespace {

// Claims run out with time, of which nobody tells the workers.
constexpr Milliseconds kLookAgain(20);
constexpr Milliseconds kLeastIdleTime(50);
constexpr int64_t kPlanBytesPerTask = 512;

}  // namespace

class ScanScheduler::Stream : public Outflow {
 public:
  Stream(ScanScheduler& scheduler, Context context, scan::ReadTasks tasks,
         std::stop_token cancelled)
      : plan_memory(*context.budget),
        state(std::move(context), std::move(tasks), scheduler.workers_.size(),
              scheduler.open_bytes_),
        scheduler_(scheduler),
        cancelled_(std::move(cancelled)) {}

  ~Stream() override {
    MutexLock lock(scheduler_.mutex_);
    scheduler_.streams_.remove(this);
    has_news.wait(lock, [&]() REQUIRES(scheduler_.mutex_) { return state.running() == 0; });
    state.Rewind(0);
    state.CloseAll();
    if (scheduler_.streams_.empty()) scheduler_.pool_.SetShort(false);
    Wake();
  }

  Result<std::optional<Message>> Next() override {
    MutexLock lock(scheduler_.mutex_);
    is_asking_ = true;
    Wake();
    has_news.wait(lock, cancelled_, [&]() REQUIRES(scheduler_.mutex_) {
      return state.has_message() || state.is_finished() || !failed.ok();
    });
    is_asking_ = false;
    last_asked_ = SteadyClock::now();
    if (cancelled_.stop_requested()) return CallCancelled();
    ARROW_RETURN_NOT_OK(failed);
    if (!state.has_message()) return std::nullopt;
    return state.TakeMessage();
  }

  Status failure() override {
    const MutexLock lock(scheduler_.mutex_);
    return failed.IsCancelled() ? Status::OK() : failed;
  }

  bool IsStalled(SteadyClock::time_point now) const REQUIRES(&ScanScheduler::mutex_) {
    return !is_asking_ && now - last_asked_ > kStallTime;
  }
  // Includes what its running steps are about to add.
  int64_t unsent_bytes() const REQUIRES(&ScanScheduler::mutex_) {
    return state.ready_bytes() + (state.running() * scheduler_.sizes_.chunk);
  }

  void Wake() REQUIRES(&ScanScheduler::mutex_) {
    ++scheduler_.changes_;
    scheduler_.has_work_.notify_one();
  }

  Reservation plan_memory;
  ScanState state GUARDED_BY(&ScanScheduler::mutex_);
  Status failed GUARDED_BY(&ScanScheduler::mutex_);
  std::condition_variable_any has_news;

 private:
  ScanScheduler& scheduler_;
  std::stop_token cancelled_;
  bool is_asking_ GUARDED_BY(&ScanScheduler::mutex_) = false;
  SteadyClock::time_point last_asked_ GUARDED_BY(&ScanScheduler::mutex_) = SteadyClock::now();
};

ScanScheduler::ScanScheduler(const Limits& limits, int threads, StreamPool& pool, Metrics& metrics)
    : limits_(limits),
      sizes_(limits.scan_sizes()),
      pool_(pool),
      metrics_(metrics),
      helpers_(std::make_shared<Executor>(limits.threads)) {
  workers_.reserve(threads);
  for (int i = 0; i < threads; ++i)
    workers_.emplace_back([this](const std::stop_token& stopping) { Work(stopping); });
}

Context ScanScheduler::ContextFor(Context table) const {
  table.work = std::make_shared<Workspace>(*table.budget, *table.executor, sizes_);
  return table;
}

Result<std::unique_ptr<Outflow>> ScanScheduler::Start(const Context& table, scan::ReadTasks tasks) {
  const std::stop_token cancelled = table.executor->cancelled();
  const int64_t count = std::ssize(tasks.stages);
  Context context = table;
  context.executor = count < limits_.threads ? helpers_ : std::make_shared<Executor>(1, cancelled);
  auto stream =
      std::make_unique<Stream>(*this, ContextFor(std::move(context)), std::move(tasks), cancelled);
  ARROW_RETURN_NOT_OK(stream->plan_memory.Resize(count * kPlanBytesPerTask));
  const MutexLock lock(mutex_);
  streams_.push_back(stream.get());
  stream->Wake();
  return stream;
}

int64_t ScanScheduler::Watermark() const {
  if (MemoryBudget::OfProcess().pressure() >= Pressure::kHigh) return 1;
  const auto now = SteadyClock::now();
  int64_t busy = 0;
  for (const Stream* stream : streams_) busy += stream->IsStalled(now) ? 0 : 1;
  return std::clamp<int64_t>(limits_.sending_bytes() / 2 / std::max<int64_t>(busy, 1), 1,
                             limits_.outbound_threshold);
}

ScanScheduler::Turn ScanScheduler::NextTurn() {
  const auto now = SteadyClock::now();
  const int64_t watermark = Watermark();
  const bool is_pressed = MemoryBudget::OfProcess().pressure() >= Pressure::kModerate;
  bool may_open = true;  // Not past a stream that waits to open its first task.
  for (auto place = streams_.begin(); place != streams_.end(); ++place) {
    Stream& stream = **place;
    ScanState& state = stream.state;
    const bool is_stalled = stream.IsStalled(now);
    if (state.running() == 0 &&
        (!stream.failed.ok() || (is_pressed && stream.IsStalled(now - state.longest_cost())))) {
      if (stream.failed.ok() && state.ready_bytes() > 0) metrics_.rewinds.Increment();
      state.Rewind(0);
      state.CloseAll();
    }
    if (!stream.failed.ok() || is_stalled || stream.unsent_bytes() >= watermark) continue;
    ScanState::Task* task = state.NextTask();
    if (task == nullptr) continue;
    if (!task->is_open) {
      // To start a task again is not worth it for a little.
      if (!may_open || (task->rows_made > 0 && stream.unsent_bytes() > watermark / 2)) continue;
      if (!MakeRoomForTask(stream, watermark)) {
        may_open = state.has_open_task();
        continue;
      }
    }
    const bool has_room = MakeRoomInPool(watermark);
    pool_.SetShort(!has_room);
    if (!has_room) return {};
    streams_.splice(streams_.end(), streams_, place);
    return {&stream, task};
  }
  pool_.SetShort(false);
  return {};
}

// A stream that has no task may take one from any that is held back by its client; one that wants a
// second, only from a stalled one.
bool ScanScheduler::MakeRoomForTask(const Stream& stream, int64_t watermark) {
  const auto now = SteadyClock::now();
  const auto fits = [&]() REQUIRES(mutex_) {
    return open_bytes_ == 0 || open_bytes_ + stream.state.task_bytes() <= limits_.scan_bytes;
  };
  for (Stream* other : streams_) {
    const bool is_behind = other->IsStalled(now) ||
                           (!stream.state.has_open_task() && other->unsent_bytes() >= watermark);
    while (!fits() && is_behind && other->state.CloseIdleTask(kLeastIdleTime))
      metrics_.suspensions.Increment();
  }
  return fits();
}

// Only streams that are over the watermark or stalled are rewound, so never the one that asks.
bool ScanScheduler::MakeRoomInPool(int64_t watermark) {
  const auto now = SteadyClock::now();
  const int64_t step_bytes = 2 * sizes_.chunk;
  const auto fits = [&]() REQUIRES(mutex_) {
    return pool_.used_bytes() + ((running_ + 1) * step_bytes) <= limits_.sending_bytes();
  };
  for (auto other = streams_.begin(); other != streams_.end() && !fits(); ++other) {
    ScanState& state = (*other)->state;
    const bool is_stalled = (*other)->IsStalled(now);
    if (state.running() > 0 || state.ready_bytes() <= (is_stalled ? 0 : watermark + step_bytes))
      continue;
    state.Rewind(is_stalled ? 0 : watermark);
    metrics_.rewinds.Increment();
  }
  return fits();
}

void ScanScheduler::Run(const Turn& turn) {
  Stream& stream = *turn.stream;
  const ScanState* state = &stream.state;  // Step needs no lock: its task is this thread's own.
  stream.state.BeginStep(*turn.task);
  ++running_;
  stream.Wake();  // There may be work for another thread too.
  std::vector<Message> messages;
  const Status status = Unlocked(mutex_, [&] {
    const auto step = [&] { return state->Step(*turn.task, limits_.message_bytes()); };
    ARROW_ASSIGN_OR_RAISE(messages, Guarded(step));
    for (Message& message : messages) {
      message.bytes = pool_.Count(std::move(message.bytes));
      metrics_.rows_made.Increment(static_cast<double>(message.rows));
    }
    return Status::OK();
  });
  --running_;
  if (stream.failed.ok()) stream.failed = status;
  stream.state.EndStep(*turn.task, std::move(messages));
  stream.has_news.notify_all();
}

void ScanScheduler::Work(const std::stop_token& stopping) {
  MutexLock lock(mutex_);
  while (!stopping.stop_requested()) {
    const uint64_t seen = changes_;
    const auto has_changed = [&]() REQUIRES(mutex_) { return changes_ != seen; };
    if (const Turn turn = NextTurn(); turn.stream != nullptr) {
      Run(turn);
    } else if (streams_.empty()) {
      has_work_.wait(lock, stopping, has_changed);
    } else {
      has_work_.wait_for(lock, stopping, kLookAgain, has_changed);
    }
  }
}

}  // namespace weir::flight
