#pragma once

#include <span>

#include "base/arrow_internal.h"
#include "codec/parquet/pages/plain_values.h"
#include "memory/byte_buffer.h"
#include "memory/pool_vector.h"

namespace weir::pq {

// Numbers the distinct values of a column chunk. Like ByteBuffer, it reports failure by throwing.
class DictionaryBuilder {
 public:
  // Text is stored with its length. The dictionary's page will not exceed `most_bytes`.
  DictionaryBuilder(bool is_text, size_t most_bytes, arrow::MemoryPool* pool)
      : length_bytes_(is_text ? sizeof(uint32_t) : 0),
        most_bytes_(most_bytes),
        page_(pool),
        starts_(MakePoolVector<uint32_t>(pool, 1)),
        slots_(MakePoolVector<Slot>(pool, kLeastSlots)) {}

  size_t size() const { return starts_.size() - 1; }
  std::string_view page() const { return page_.view(); }
  // The entry as a page has it, and its value alone.
  std::string_view Stored(uint32_t index) const {
    WEIR_ASSERT(index < size());
    return {page_.view().data() + starts_[index], starts_[index + 1] - starts_[index]};
  }
  std::string_view operator[](int64_t index) const {
    std::string_view value = Stored(index);
    value.remove_prefix(length_bytes_);
    return value;
  }

  // Numbers the values from row `first` on. False if it gets full on the way.
  template <typename Values>
  bool Index(const Values& values, int64_t first, std::span<uint32_t> indices) {
    // Commit times and partition values usually are all one.
    const bool is_constant = AreAllOne(values, first, first + std::ssize(indices));
    for (uint32_t& index : is_constant ? indices.first(1) : indices) {
      index = Find(values[first++]);
      if (index == kFull) return false;
    }
    if (is_constant) std::ranges::fill(indices, uint32_t{indices[0]});
    return true;
  }

 private:
  struct Slot {
    uint32_t hash = 0;
    uint32_t number = 0;  // The index plus one; 0 if the slot is free.
  };
  static constexpr size_t kLeastSlots = 64;
  static constexpr uint32_t kFull = UINT32_MAX;

  template <typename Values>
  static bool AreAllOne(const Values& values, int64_t begin, int64_t end) {
    if (end - begin < 2 || values.Span(begin, end - 1) != values.Span(begin + 1, end)) return false;
    const size_t size = values[begin].size();
    size_t differing = 0;
    for (int64_t row = begin; row < end; ++row) differing |= values[row].size() ^ size;
    return differing == 0;
  }

  // Without a call, for short values.
  static bool AreEqual(std::string_view left, std::string_view right) {
    const size_t size = right.size();
    if (left.size() != size) return false;
    const auto ends_match = [&]<typename Word>(Word) {
      const size_t last = size - sizeof(Word);
      return ((LoadAt<Word>(&left[0]) ^ LoadAt<Word>(&right[0])) |
              (LoadAt<Word>(&left[last]) ^ LoadAt<Word>(&right[last]))) == 0;
    };
    if (size < 4 || size > 16) return left == right;
    return size >= 8 ? ends_match(uint64_t{}) : ends_match(uint32_t{});
  }

  [[gnu::always_inline]] uint32_t Find(std::string_view value) {
    const auto hash = static_cast<uint32_t>(ComputeStringHash<0>(value.data(), std::ssize(value)));
    const size_t mask = slots_.size() - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
      const Slot slot = slots_[at];
      if (slot.number == 0) return Insert(value, hash, at);
      if (slot.hash == hash && AreEqual((*this)[slot.number - 1], value)) return slot.number - 1;
    }
  }

  uint32_t Insert(std::string_view value, uint32_t hash, size_t slot);

  size_t length_bytes_;
  size_t most_bytes_;
  ByteBuffer page_;
  PoolVector<uint32_t> starts_;  // Of each entry in the page, and then its end.
  PoolVector<Slot> slots_;       // A power of two, and at most half full.
};

}  // namespace weir::pq
