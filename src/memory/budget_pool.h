#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

namespace weir::inline memory {

class MemoryBudget;
class PageHeap;

// An Arrow pool that charges `budget` before it allocates, and fails if the budget refuses.
std::unique_ptr<arrow::MemoryPool> MakeBudgetPool(MemoryBudget& budget, PageHeap& heap);

// What a budget's pool charges for a block, which is what it takes from the system.
int64_t Footprint(int64_t size);

// While it lives, budgets' pools refuse this thread any one block of more than `bytes`. It lets a
// caller try a step whose size it cannot know, and then try a smaller one.
class BlockSizeCap {
 public:
  explicit BlockSizeCap(int64_t bytes);
  ~BlockSizeCap();
  BlockSizeCap(const BlockSizeCap&) = delete;
  BlockSizeCap& operator=(const BlockSizeCap&) = delete;

  bool was_hit() const { return was_hit_; }

  // Whether the thread's cap, if it has one, allows a block.
  static bool Allows(int64_t bytes);

 private:
  int64_t bytes_;
  bool was_hit_ = false;
  BlockSizeCap* outer_;
};

}  // namespace weir::inline memory
