#include "memory/budget.h"

#include <arrow/memory_pool.h>

namespace weir {

class MemoryBudget::CountingPool : public arrow::ProxyMemoryPool {
 public:
  explicit CountingPool(MemoryBudget& budget)
      : ProxyMemoryPool(arrow::default_memory_pool()), budget_(budget) {}

  arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override {
    ARROW_RETURN_NOT_OK(ProxyMemoryPool::Allocate(size, alignment, out));
    budget_.Charge(size);
    return arrow::Status::OK();
  }

  arrow::Status Reallocate(int64_t old_size, int64_t new_size, int64_t alignment,
                           uint8_t** buffer) override {
    ARROW_RETURN_NOT_OK(ProxyMemoryPool::Reallocate(old_size, new_size, alignment, buffer));
    budget_.Charge(new_size - old_size);
    return arrow::Status::OK();
  }

  void Free(uint8_t* buffer, int64_t size, int64_t alignment) override {
    ProxyMemoryPool::Free(buffer, size, alignment);
    budget_.Charge(-size);
  }

 private:
  MemoryBudget& budget_;
};

MemoryBudget::MemoryBudget() : pool_(std::make_unique<CountingPool>(*this)) {}

MemoryBudget::~MemoryBudget() = default;

MemoryBudget& MemoryBudget::OfProcess() {
  // Batches that we handed out may be freed while the process exits.
  static auto* const budget = new MemoryBudget;
  return *budget;
}

void MemoryBudget::Charge(int64_t bytes) {
  const int64_t used = used_ += bytes;
  int64_t peak = peak_;
  while (used > peak && !peak_.compare_exchange_weak(peak, used)) {
  }
}

}  // namespace weir
