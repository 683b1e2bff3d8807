#include "columns/chunk.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>

#include <algorithm>
#include <numeric>
#include <unordered_set>

namespace weir::inline columns {
namespace {

// What an array's own objects take on the heap.
constexpr int64_t kArrayHeaderBytes = 400;

int64_t CountArrays(const arrow::DataType& type) {
  int64_t arrays = 1;
  for (const auto& field : type.fields()) arrays += CountArrays(*field->type());
  return arrays;
}

int64_t UnseenBytes(const arrow::ArrayData& array, std::unordered_set<const uint8_t*>& seen) {
  int64_t bytes = 0;
  for (const auto& buffer : array.buffers) {
    if (buffer != nullptr && seen.insert(buffer->data()).second) bytes += buffer->size();
  }
  for (const ColumnPtr& child : array.child_data) bytes += UnseenBytes(*child, seen);
  return bytes;
}

}  // namespace

std::vector<size_t> FirstPositions(const Chunk& chunk) {
  std::vector<size_t> order(chunk.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return std::pair(chunk[i].get(), i); });
  std::vector<size_t> first(chunk.size());
  for (size_t i = 0; i < order.size(); ++i) {
    const bool repeats = i > 0 && chunk[order[i]] == chunk[order[i - 1]];
    first[order[i]] = repeats ? first[order[i - 1]] : order[i];
  }
  return first;
}

int64_t BufferBytes(const Chunk& chunk) {
  std::unordered_set<const uint8_t*> seen;
  int64_t bytes = 0;
  for (const ColumnPtr& column : chunk) bytes += UnseenBytes(*column, seen);
  return bytes;
}

int64_t HeaderBytes(const Chunk& chunk) {
  int64_t arrays = 0;
  for (const ColumnPtr& column : chunk) arrays += CountArrays(*column->type);
  return arrays * kArrayHeaderBytes;
}

Status AppendNullColumns(const arrow::FieldVector& fields, Chunk& chunk, arrow::MemoryPool* pool) {
  const size_t first = chunk.size();
  for (const auto& field : fields) {
    // Columns of one type share one array, so a wide table's deletes stay small.
    const auto twin =
        std::find_if(chunk.begin() + static_cast<int64_t>(first), chunk.end(),
                     [&](const ColumnPtr& c) { return c->type->Equals(field->type()); });
    if (twin != chunk.end()) {
      chunk.push_back(ColumnPtr(*twin));
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const auto nulls,
                          arrow::MakeArrayOfNull(field->type(), RowCount(chunk), pool));
    chunk.push_back(nulls->data());
  }
  return Status::OK();
}

}  // namespace weir::inline columns
