#include "columns/hand_over.h"

#include <unordered_map>

#include "base/forks.h"
#include "base/mutex.h"
#include "memory/budget_pool.h"

namespace weir::inline columns {
namespace {

using BufferPtr = std::shared_ptr<arrow::Buffer>;

// Counts the loans of each allocation, since several batches may be slices of one.
class Loans {
 public:
  void Begin(const arrow::Buffer& whole, MemoryBudget& budget) {
    const MutexLock lock(mutex_);
    if (++counts_[&whole] == 1) budget.Refund(Footprint(whole.capacity()));
  }

  void End(const arrow::Buffer& whole, MemoryBudget& budget) {
    const MutexLock lock(mutex_);
    WEIR_ASSERT(counts_.contains(&whole));
    if (--counts_[&whole] > 0) return;
    counts_.erase(&whole);
    budget.ChargeBack(Footprint(whole.capacity()));
  }

 private:
  Mutex mutex_;
  std::unordered_map<const arrow::Buffer*, int64_t> counts_ GUARDED_BY(mutex_);
};

class LentBuffer : public arrow::Buffer {
 public:
  LentBuffer(const BufferPtr& buffer, MemoryBudget& budget)
      : Buffer(buffer, 0, buffer->size()), whole_(buffer.get()), budget_(budget) {
    while (whole_->parent() != nullptr) whole_ = whole_->parent().get();
    OnePerProcess<Loans>().Begin(*whole_, budget_);
  }
  ~LentBuffer() override {
    if (forks_ == ForkCount()) OnePerProcess<Loans>().End(*whole_, budget_);
  }

 private:
  const arrow::Buffer* whole_;
  MemoryBudget& budget_;
  uint64_t forks_ = ForkCount();
};

}  // namespace

ColumnPtr HandOver(const arrow::ArrayData& column, MemoryBudget& budget) {
  return WrapBuffers(column, [&](const BufferPtr& buffer) {
    return std::make_shared<LentBuffer>(buffer, budget);
  });
}

}  // namespace weir::inline columns
