#include "spine/row_bytes.h"

#include <arrow/type.h>

#include <algorithm>

namespace weir {
namespace {

int64_t RangeBytes(const arrow::ArraySpan& array, int64_t begin, int64_t end) {
  if (arrow::is_fixed_width(*array.type)) return (end - begin) * array.type->byte_width();
  if (array.type->id() == arrow::Type::STRUCT) {
    int64_t bytes = 0;
    for (const arrow::ArraySpan& field : array.child_data) {
      bytes += RangeBytes(field, array.offset + begin, array.offset + end);
    }
    return bytes;
  }
  if (begin == end) return 0;
  const auto* offsets = array.GetValues<int32_t>(1);
  const int64_t content = array.child_data.empty()
                              ? offsets[end] - offsets[begin]
                              : RangeBytes(array.child_data[0], offsets[begin], offsets[end]);
  return ((end - begin) * 4) + content;
}

}  // namespace

PoolVector<int64_t> RowBytes(const Chunk& chunk, arrow::MemoryPool* pool) {
  const int64_t rows = RowCount(chunk);
  auto bytes = MakePoolVector<int64_t>(pool, rows);
  int64_t fixed = 0;
  for (auto column = chunk.begin(); column != chunk.end(); ++column) {
    if (std::find(chunk.begin(), column, *column) != column) continue;
    const arrow::ArraySpan array(**column);
    if (arrow::is_fixed_width(*array.type)) {
      fixed += array.type->byte_width();
    } else if (arrow::is_binary_like(array.type->id())) {
      const auto* offsets = array.GetValues<int32_t>(1);
      fixed += sizeof(int32_t);
      for (int64_t row = 0; row < rows; ++row) bytes[row] += offsets[row + 1] - offsets[row];
    } else {
      for (int64_t row = 0; row < rows; ++row) bytes[row] += RangeBytes(array, row, row + 1);
    }
  }
  for (int64_t& size : bytes) size += fixed;
  return bytes;
}

}  // namespace weir
