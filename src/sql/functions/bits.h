#pragma once

#include <span>

#include "base/arrow_internal.h"
#include "base/errors.h"
#include "columns/arrays.h"

namespace weir::sql {

// A bit for each row of a batch, so that conditions are combined 64 rows at a time. Copies share
// the bits. A failure to allocate is thrown.
struct Bits {
  Bits(bool value, int64_t rows, arrow::MemoryPool* pool)
      : buffer(OrThrow(arrow::AllocateBuffer((rows + 63) / 64 * 8, pool))),
        words(buffer->mutable_data_as<uint64_t>(), buffer->size() / 8) {
    std::ranges::fill(words, value ? ~uint64_t{0} : 0);
  }

  // In these two, a column of one row stands for that value in every row.
  static Bits ValidIn(const arrow::ArrayData& column, int64_t rows, arrow::MemoryPool* pool) {
    return column.MayHaveNulls() ? Copy(column, 0, rows, pool) : Bits(true, rows, pool);
  }
  static Bits SetIn(const arrow::ArrayData& flags, int64_t rows, arrow::MemoryPool* pool) {
    return Copy(flags, 1, rows, pool);
  }

  Bits& Flip() {
    for (uint64_t& word : words) word = ~word;
    return *this;
  }
  Bits& operator&=(const Bits& other) {
    for (size_t i = 0; i < words.size(); ++i) words[i] &= other.words[i];
    return *this;
  }

  ColumnPtr AsFlags(const Bits& valid, int64_t rows) const {
    return arrow::ArrayData::Make(arrow::boolean(), rows, {valid.buffer, buffer});
  }

  std::shared_ptr<arrow::Buffer> buffer;
  std::span<uint64_t> words;

 private:
  static Bits Copy(const arrow::ArrayData& column, int buffer, int64_t rows,
                   arrow::MemoryPool* pool) {
    const uint8_t* from = column.buffers[buffer]->data();
    Bits bits(arrow::bit_util::GetBit(from, column.offset), rows, pool);
    if (column.length > 1) CopyBitmap(from, column.offset, rows, bits.buffer->mutable_data(), 0);
    return bits;
  }
};

}  // namespace weir::sql
