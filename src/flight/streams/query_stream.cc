#include "flight/streams/query_stream.h"

#include <thread>

#include "base/mutex.h"
#include "memory/spool.h"

namespace weir::flight {
namespace {

class QueryStream : public Outflow {
 public:
  QueryStream(query::PlannedQuery query, const Limits& limits, const Semaphore& queries,
              Semaphore::Pass pass, StreamPool& pool, std::stop_source stop)
      : limits_(limits), queries_(queries), pool_(pool), stop_(std::move(stop)) {
    producer_ = std::thread([this, query = std::move(query), pass = std::move(pass)]() mutable {
      const Status status = Guarded([&] { return Produce(query); });
      pass.reset();
      const MutexLock lock(mutex_);
      outcome_ = status;
      changed_.notify_all();
    });
  }

  ~QueryStream() override {
    stop_.request_stop();
    producer_.join();
  }

  Result<std::optional<Message>> Next() override {
    MutexLock lock(mutex_);
    changed_.wait(lock, stop_.get_token(),
                  [&]() REQUIRES(mutex_) { return !rows_.empty() || outcome_; });
    if (stop_.stop_requested()) return CallCancelled();
    ARROW_RETURN_NOT_OK(outcome_.value_or(Status::OK()));
    if (rows_.empty()) return std::nullopt;
    const int64_t rows = rows_.front();
    rows_.pop_front();
    ARROW_ASSIGN_OR_RAISE(BufferPtr bytes, Unlocked(mutex_, [&] { return spool_.Pop(); }));
    changed_.notify_all();
    return Message{pool_.Count(std::move(bytes)), rows};
  }

  Status failure() override {
    const MutexLock lock(mutex_);
    return outcome_ && !outcome_->IsCancelled() ? *outcome_ : Status::OK();
  }

  bool IsInTheWay() override {
    const MutexLock lock(mutex_);
    return !outcome_ && spool_.bytes() >= limits_.outbound_threshold && OthersWait();
  }

 private:
  bool OthersWait() const {
    return queries_.waiting() > 0 || MemoryBudget::OfProcess().has_waiters();
  }

  Status Produce(const query::PlannedQuery& query) {
    Context context = engine::DefaultContext("", 1);
    context.executor = std::make_shared<Executor>(limits_.threads, stop_.get_token());
    const auto schema = query.plan().schema();
    query.Answer(context.WithWorkspace(), [&](const Chunk& chunk) {
      OrThrow(EncodeRows(schema, chunk, 0, RowCount(chunk), limits_.message_bytes(),
                         [&](Message message) { return Add(std::move(message)); }));
    });
    return Status::OK();
  }

  Status Add(Message message) {
    MutexLock lock(mutex_);
    const auto has_room = [&] {
      const int64_t ahead = hurries_ ? INT64_MAX : 4 * limits_.message_bytes();
      return spool_.bytes() < std::min(limits_.outbound_threshold, ahead);
    };
    while (!has_room() && !stop_.stop_requested()) {
      const auto start = SteadyClock::now();
      changed_.wait_for(lock, stop_.get_token(), kStallTime, has_room);
      in_the_way_ =
          OthersWait() ? in_the_way_ + (SteadyClock::now() - start) : SteadyClock::duration();
      hurries_ = hurries_ || in_the_way_ >= kStallTime;
    }
    if (stop_.stop_requested()) return CallCancelled();
    lock.unlock();
    ARROW_RETURN_NOT_OK(spool_.Push(std::move(message.bytes)));
    if (hurries_) ARROW_RETURN_NOT_OK(spool_.Spill());
    lock.lock();
    rows_.push_back(message.rows);
    changed_.notify_all();
    return Status::OK();
  }

  const Limits& limits_;
  const Semaphore& queries_;
  StreamPool& pool_;
  std::stop_source stop_;
  Spool spool_{MemoryBudget::OfProcess()};
  // The producer's. How long it has waited for its client while others waited for it.
  SteadyClock::duration in_the_way_{};
  bool hurries_ = false;

  Mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<int64_t> rows_ GUARDED_BY(mutex_);  // Of each message in the spool.
  std::optional<Status> outcome_ GUARDED_BY(mutex_);
  std::thread producer_;
};

}  // namespace

Result<std::unique_ptr<Outflow>> StartQuery(query::PlannedQuery query, const Limits& limits,
                                            Semaphore& queries, StreamPool& pool, Call& call) {
  ARROW_ASSIGN_OR_RAISE(Semaphore::Pass pass,
                        AwaitTurn(queries, call, limits.ready_timeout, "queries running"));
  return std::make_unique<QueryStream>(std::move(query), limits, queries, std::move(pass), pool,
                                       call.stop);
}

}  // namespace weir::flight
