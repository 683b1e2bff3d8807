#include "memory/budget_pool.h"

#include <arrow/memory_pool.h>

#include <cstring>
#include <limits>
#include <utility>

#include "base/arrow_internal.h"
#include "memory/budget.h"

namespace weir::inline memory {
namespace {

#if defined(__SANITIZE_ADDRESS__)
// The sanitizer guards only what comes from malloc.
constexpr int64_t kLeastPagedBytes = std::numeric_limits<int64_t>::max();
#else
constexpr int64_t kLeastPagedBytes = 32 * kKiB;
#endif

thread_local BlockSizeCap* current_cap = nullptr;

bool IsPaged(int64_t size) { return size >= kLeastPagedBytes; }

class BudgetPool : public arrow::MemoryPool {
 public:
  BudgetPool(MemoryBudget& budget, PageHeap& heap) : budget_(budget), heap_(heap) {}

  Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override {
    if (size < 0 || size > kGiB * kMiB) return Status::OutOfMemory("cannot allocate ", size, " B");
    if (!BlockSizeCap::Allows(size)) return Status::OutOfMemory("a block is over its cap");
    const int64_t bytes = Footprint(size);
    ARROW_RETURN_NOT_OK(budget_.Charge(bytes));
    *out = IsPaged(size) ? heap_.Reuse(bytes) : nullptr;
    if (*out == nullptr) {
      budget_.MakeWay();
      if (IsPaged(size)) {
        *out = heap_.Map(bytes, budget_.SpareBytes());
      } else if (!small_.Allocate(size, alignment, out).ok()) {
        *out = nullptr;
      }
    }
    if (*out == nullptr) {
      budget_.Refund(bytes);
      return Status::OutOfMemory("the system has no ", ByteSize(size), " left; lower ",
                                 Option("memory"));
    }
    stats_.DidAllocateBytes(size);
    return Status::OK();
  }

  Status Reallocate(int64_t old_size, int64_t new_size, int64_t alignment,
                    uint8_t** buffer) override {
    if (IsPaged(old_size) && IsPaged(new_size) && new_size <= Footprint(old_size)) {
      const int64_t freed = Footprint(old_size) - Footprint(new_size);
      if (freed > 0) heap_.Free(*buffer + Footprint(new_size), freed);
      budget_.Refund(freed);
      stats_.DidReallocateBytes(old_size, new_size);
      return Status::OK();
    }
    uint8_t* moved = nullptr;
    ARROW_RETURN_NOT_OK(Allocate(new_size, alignment, &moved));
    std::memcpy(moved, *buffer, std::min(old_size, new_size));
    Free(std::exchange(*buffer, moved), old_size, alignment);
    return Status::OK();
  }

  void Free(uint8_t* buffer, int64_t size, int64_t alignment) override {
    if (IsPaged(size)) {
      heap_.Free(buffer, Footprint(size));
    } else {
      small_.Free(buffer, size, alignment);
    }
    stats_.DidFreeBytes(size);
    budget_.Refund(Footprint(size));
  }

  int64_t bytes_allocated() const override { return stats_.bytes_allocated(); }
  int64_t total_bytes_allocated() const override { return stats_.total_bytes_allocated(); }
  int64_t num_allocations() const override { return stats_.num_allocations(); }
  std::string backend_name() const override { return "weir"; }

 private:
  MemoryBudget& budget_;
  PageHeap& heap_;
  arrow::MemoryPool& small_ = *arrow::system_memory_pool();
  MemoryPoolStats stats_;
};

}  // namespace

int64_t Footprint(int64_t size) {
  constexpr int64_t kMallocOverhead = 64;
  if (IsPaged(size)) return PageHeap::WholePages(size);
  return size == 0 ? 0 : size + kMallocOverhead;
}

std::unique_ptr<arrow::MemoryPool> MakeBudgetPool(MemoryBudget& budget, PageHeap& heap) {
  return std::make_unique<BudgetPool>(budget, heap);
}

BlockSizeCap::BlockSizeCap(int64_t bytes)
    : bytes_(bytes), outer_(std::exchange(current_cap, this)) {}

BlockSizeCap::~BlockSizeCap() {
  WEIR_ASSERT(current_cap == this);
  current_cap = outer_;
}

bool BlockSizeCap::Allows(int64_t bytes) {
  if (current_cap == nullptr || bytes <= current_cap->bytes_) return true;
  current_cap->was_hit_ = true;
  return false;
}

}  // namespace weir::inline memory
