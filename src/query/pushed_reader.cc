#include <arrow/record_batch.h>

#include <condition_variable>
#include <thread>

#include "base/mutex.h"
#include "base/profile.h"
#include "columns/hand_over.h"
#include "query/run_query.h"

namespace weir::query {
namespace {

class PushedReader : public arrow::RecordBatchReader {
 public:
  PushedReader(std::shared_ptr<arrow::Schema> schema, MemoryBudget& budget,
               std::function<void(const Push&)> produce)
      : schema_(std::move(schema)), budget_(budget), produce_(std::move(produce)) {}
  ~PushedReader() override { Stop(); }
  PushedReader(const PushedReader&) = delete;
  PushedReader& operator=(const PushedReader&) = delete;

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    *batch = nullptr;
    return Guarded([&] {
      MutexLock lock(mutex_);
      if (is_closed_) return Status::OK();
      if (!producer_.joinable()) producer_ = std::thread(ForSameJob([this] { Produce(); }));
      changed_.wait(lock, [&]() REQUIRES(mutex_) { return ready_ || outcome_; });
      if (!ready_) return outcome_.value_or(Status::OK());
      Chunk chunk = *std::exchange(ready_, std::nullopt);
      changed_.notify_all();
      lock.unlock();
      if (budget_.scope() == BudgetScope::kLibrary) {
        for (ColumnPtr& column : chunk) column = HandOver(*column, budget_);
      }
      *batch = arrow::RecordBatch::Make(schema_, RowCount(chunk), chunk);
      return Status::OK();
    });
  }

  Status Close() override {
    Stop();
    return Status::OK();
  }

 private:
  void Produce() {
    const Status status = Guarded([&] {
      std::exchange(produce_, nullptr)([&](Chunk chunk) {
        MutexLock lock(mutex_);
        changed_.wait(lock, [&]() REQUIRES(mutex_) { return !ready_ || is_closed_; });
        if (is_closed_) OrThrow(Status::Cancelled("the reader has been closed"));
        ready_ = std::move(chunk);
        changed_.notify_all();
      });
      return Status::OK();
    });
    const MutexLock lock(mutex_);
    outcome_ = status;
    changed_.notify_all();
  }

  void Stop() {
    {
      const MutexLock lock(mutex_);
      is_closed_ = true;
    }
    changed_.notify_all();
    if (producer_.joinable()) producer_.join();
    const MutexLock lock(mutex_);
    ready_.reset();
  }

  std::shared_ptr<arrow::Schema> schema_;
  MemoryBudget& budget_;
  std::function<void(const Push&)> produce_;
  std::thread producer_;

  Mutex mutex_;
  std::condition_variable changed_;
  std::optional<Chunk> ready_ GUARDED_BY(mutex_);
  std::optional<Status> outcome_ GUARDED_BY(mutex_);
  bool is_closed_ GUARDED_BY(mutex_) = false;
};

}  // namespace

std::shared_ptr<arrow::RecordBatchReader> MakePushedReader(
    std::shared_ptr<arrow::Schema> schema, MemoryBudget& budget,
    std::function<void(const Push&)> produce) {
  return std::make_shared<PushedReader>(std::move(schema), budget, std::move(produce));
}

}  // namespace weir::query
