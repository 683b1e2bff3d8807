#include "scan/parallel_reader.h"

#include <arrow/record_batch.h>

#include <condition_variable>
#include <deque>
#include <limits>
#include <set>
#include <thread>

#include "base/mutex.h"
#include "base/profile.h"
#include "columns/hand_over.h"

namespace weir::scan {
namespace {

class ParallelReader : public arrow::RecordBatchReader {
 public:
  ParallelReader(Context context, ReadTasks tasks)
      : context_(std::move(context)),
        tasks_(std::move(tasks)),
        rows_left_(tasks_.limit.value_or(std::numeric_limits<int64_t>::max())) {}
  ~ParallelReader() override { Stop(); }
  ParallelReader(const ParallelReader&) = delete;
  ParallelReader& operator=(const ParallelReader&) = delete;

  std::shared_ptr<arrow::Schema> schema() const override { return tasks_.schema; }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    *batch = nullptr;
    if (rows_left_ > 0 && !tasks_.stages.empty()) outcome_ = Guarded([&] { return Take(*batch); });
    if (*batch == nullptr || rows_left_ == 0) Stop();
    return outcome_;
  }

  Status Close() override {
    Stop();
    return Status::OK();
  }

 private:
  Status Start() {
    ARROW_ASSIGN_OR_RAISE(Lease lease,
                          context_.work->Admit(tasks_.stages.size(), tasks_.task_bytes));
    workers_ = lease.tasks();
    lease_.emplace(std::move(lease));
    driver_ = std::thread(ForSameJob([this] {
      const Status status = Guarded([&] {
        return context_.executor->ParallelFor(
            workers_, [&](size_t) { return Fail(Guarded([&] { return Work(); })); });
      });
      std::ignore = Fail(status);
    }));
    return Status::OK();
  }

  Status Take(std::shared_ptr<arrow::RecordBatch>& batch) {
    if (!lease_) ARROW_RETURN_NOT_OK(Start());
    MutexLock lock(mutex_);
    has_news_.wait(lock, [&]() REQUIRES(mutex_) {
      return !ready_.empty() || !failure_.ok() ||
             (running_.empty() && next_task_ == tasks_.stages.size());
    });
    if (!failure_.ok() || ready_.empty()) return failure_;
    Chunk chunk = std::move(ready_.front());
    ready_.pop_front();
    lock.unlock();
    has_room_.notify_all();
    if (context_.budget->scope() == BudgetScope::kLibrary) {
      for (ColumnPtr& column : chunk) column = HandOver(*column, *context_.budget);
    }
    const int64_t rows = RowCount(chunk);
    batch = arrow::RecordBatch::Make(schema(), rows, std::move(chunk));
    if (rows > rows_left_) batch = batch->Slice(0, rows_left_);
    rows_left_ -= batch->num_rows();
    return Status::OK();
  }

  Status Work() {
    MutexLock lock(mutex_);
    while (!stopping_ && next_task_ < tasks_.stages.size()) {
      const size_t task = next_task_++;
      running_.insert(task);
      lock.unlock();
      // After a failure it stays in `running_`, and so cannot pass for done.
      ARROW_RETURN_NOT_OK(Run(task));
      lock.lock();
      running_.erase(task);
      has_room_.notify_all();
    }
    has_news_.notify_all();
    return Status::OK();
  }

  Status Run(size_t task) {
    ARROW_ASSIGN_OR_RAISE(const auto stream, tasks_.open(context_, task));
    while (true) {
      ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> chunk, stream->Next());
      if (!chunk) return Status::OK();
      MutexLock lock(mutex_);
      has_room_.wait(lock, [&]() REQUIRES(mutex_) {
        return stopping_ || (ready_.size() < workers_ &&
                             tasks_.stages[*running_.begin()] == tasks_.stages[task]);
      });
      if (stopping_) return Status::OK();
      WEIR_ASSERT(running_.contains(task));
      ready_.push_back(std::move(*chunk));
      has_news_.notify_all();
    }
  }

  Status Fail(const Status& status) {
    if (status.ok()) return status;
    const MutexLock lock(mutex_);
    failure_ &= status;
    stopping_ = true;
    has_room_.notify_all();
    has_news_.notify_all();
    return status;
  }

  void Stop() {
    {
      const MutexLock lock(mutex_);
      stopping_ = true;
    }
    has_room_.notify_all();
    if (driver_.joinable()) driver_.join();
    rows_left_ = 0;
    const MutexLock lock(mutex_);
    ready_.clear();
    lease_.reset();
  }

  Context context_;
  ReadTasks tasks_;
  // Only the consumer's thread changes these.
  int64_t rows_left_;
  Status outcome_;  // A failure sticks, so that a caller who reads on cannot take it for the end.
  std::optional<Lease> lease_;
  size_t workers_ = 0;
  std::thread driver_;

  Mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable has_news_;
  size_t next_task_ GUARDED_BY(mutex_) = 0;
  std::set<size_t> running_ GUARDED_BY(mutex_);
  std::deque<Chunk> ready_ GUARDED_BY(mutex_);
  Status failure_ GUARDED_BY(mutex_);
  bool stopping_ GUARDED_BY(mutex_) = false;
};

}  // namespace

std::shared_ptr<arrow::RecordBatchReader> ReadInParallel(Context context, ReadTasks tasks) {
  return std::make_shared<ParallelReader>(std::move(context), std::move(tasks));
}

}  // namespace weir::scan
