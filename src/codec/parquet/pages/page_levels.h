#pragma once

#include <vector>

#include "codec/parquet/pages/hybrid.h"
#include "memory/pool_vector.h"

namespace weir::pq {

// The definition or repetition levels of a page. Nothing is held while all are the usual one.
class PageLevels {
 public:
  PageLevels(uint32_t greatest, uint32_t usual, arrow::MemoryPool* pool)
      : greatest_(greatest), usual_(usual), levels_(PoolAllocator<uint32_t>(pool)) {}

  void Add(std::span<const uint32_t> levels, int64_t first, int64_t count) {
    if (!levels.empty()) {
      WEIR_ASSERT(first + count <= std::ssize(levels));
      levels_.resize(count_, usual_);
      levels_.insert(levels_.end(), levels.begin() + first, levels.begin() + first + count);
    }
    count_ += count;
  }

  // Ends the page.
  void MoveTo(ByteBuffer& out, std::vector<int64_t>& histogram) {
    const size_t count = std::exchange(count_, 0);
    if (greatest_ == 0) return;
    const size_t start = out.size();
    out.AppendValue<uint32_t>(0);
    if (levels_.empty()) {
      EncodeHybridRun(usual_, count, BitsFor(greatest_), out);
      histogram[usual_] += static_cast<int64_t>(count);
    } else {
      levels_.resize(count, usual_);
      EncodeHybrid(levels_, BitsFor(greatest_), out);
      for (const uint32_t level : levels_) ++histogram[level];
      levels_.clear();
    }
    const auto size = static_cast<uint32_t>(out.size() - start - sizeof(uint32_t));
    std::memcpy(out.data() + start, &size, sizeof size);
  }

 private:
  uint32_t greatest_;
  uint32_t usual_;
  size_t count_ = 0;
  PoolVector<uint32_t> levels_;  // It may leave out usual levels at the end.
};

}  // namespace weir::pq
