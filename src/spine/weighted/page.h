#pragma once

#include "memory/byte_buffer.h"
#include "spine/page.h"

// A weighted run is a run whose pages have two columns: distinct keys, and an int64 weight for each
// that is not 0. All of its rows are in shard 0.
namespace weir::spine {

inline const int64_t* WeightsOf(const Page& page) { return page.rows[1]->GetValues<int64_t>(1); }

// These throw on overflow.
[[noreturn]] void ThrowTooManyRows();
inline int64_t AddWeights(int64_t left, int64_t right) {
  if (__builtin_add_overflow(left, right, &left)) ThrowTooManyRows();
  return left;
}
inline int64_t MultiplyWeights(int64_t left, int64_t right) {
  if (__builtin_mul_overflow(left, right, &left)) ThrowTooManyRows();
  return left;
}

// Collects keys with weights. Like ByteBuffer, it reports failure by throwing.
class WeightedPageBuilder {
 public:
  explicit WeightedPageBuilder(arrow::MemoryPool* pool)
      : pool_(pool), ends_(pool), keys_(pool), weights_(pool) {}

  void Reserve(size_t rows, size_t key_bytes);

  // The key is the two parts, run together.
  void Add(std::string_view key, int64_t weight) { Add(key, {}, weight); }
  void Add(std::string_view key, std::string_view rest, int64_t weight) {
    if (ends_.size() == 0) ends_.AppendValue<int32_t>(0);
    keys_.Append(key);
    keys_.Append(rest);
    ends_.AppendValue(static_cast<int32_t>(keys_.size()));
    weights_.AppendValue(weight);
  }

  int64_t rows() const { return static_cast<int64_t>(weights_.size() / sizeof(int64_t)); }
  int64_t bytes() const { return static_cast<int64_t>(keys_.size()) + (rows() * kBytesBesideKey); }

  // Of at least one row, in the order that they were added. The builder starts afresh.
  Page Finish();

 private:
  static constexpr int64_t kBytesBesideKey = 20;

  arrow::MemoryPool* pool_;
  ByteBuffer ends_;
  ByteBuffer keys_;
  ByteBuffer weights_;
};

// Sorts the rows, and adds up the weights of equal keys. Empty if they all cancel.
std::optional<Page> Consolidate(const Page& unsorted, arrow::MemoryPool* pool);

}  // namespace weir::spine
