#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "memory/byte_buffer.h"
#include "memory/pool_vector.h"

// Parquet's mix of run-length encoding and bit packing, for levels and dictionary indices.
namespace weir::pq {

inline int BitsFor(size_t greatest) {
  return std::max(static_cast<int>(std::bit_width(greatest)), 1);
}

// Each number must fit in `width` bits, of which there are 1 to 32.
void EncodeHybrid(std::span<const uint32_t> numbers, int width, ByteBuffer& out);
// Encodes `number` repeated `count` times.
void EncodeHybridRun(uint32_t number, size_t count, int width, ByteBuffer& out);

// Reads untrusted bytes, which must outlive it.
class HybridDecoder {
 public:
  HybridDecoder() = default;
  // `width` is 0 to 32.
  HybridDecoder(std::string_view bytes, int width) : rest_(bytes), width_(width) {}

  // Fills `out`. False if the bytes end too soon.
  [[nodiscard]] bool Read(std::span<uint32_t> out);
  // Passes the next `count` numbers if it is cheap to see that they all are `number`.
  bool SkipRunOf(uint32_t number, size_t count);

 private:
  bool StartRun();
  void Unpack(std::span<uint32_t> out);

  std::string_view rest_;
  int width_ = 0;
  // Of the current run.
  size_t left_ = 0;
  bool is_packed_ = false;
  uint32_t repeated_ = 0;
  std::string_view packed_;  // From its start to the end of all bytes.
  size_t next_bit_ = 0;
};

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
