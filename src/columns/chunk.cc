#include "columns/chunk.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/util/ree_util.h>

#include <algorithm>
#include <limits>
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

using arrow::ArraySpan;
using arrow::Type;

constexpr int64_t kOffsetBytes = sizeof(int32_t);

// Tables widen small integers.
int64_t FixedBytes(const arrow::DataType& type) {
  return type.id() == Type::BOOL ? 1 : std::max(type.byte_width(), 4);
}

int64_t LeastBytes(const arrow::DataType& type) {
  if (type.id() == Type::STRUCT) return LeastRowBytes(type.fields());
  return arrow::is_fixed_width(type) ? FixedBytes(type) : kOffsetBytes;
}

template <typename Offset>
int64_t BytesByOffsets(const ArraySpan& array, int64_t begin, int64_t end) {
  const auto* offsets = array.GetValues<Offset>(1);
  return array.child_data.empty() ? offsets[end] - offsets[begin]
                                  : RangeBytes(array.child_data[0], offsets[begin], offsets[end]);
}

// Indices are never negative, so their low bytes are their value.
int64_t IndexAt(const ArraySpan& indices, int64_t row) {
  int64_t index = 0;
  const std::string_view bytes = FixedAt(indices, row, indices.type->byte_width());
  bytes.copy(reinterpret_cast<char*>(&index), sizeof index);
  return index;
}

// For the layouts in which each row points anywhere.
int64_t IndirectBytes(const ArraySpan& array, int64_t row) {
  if (array.type->id() == Type::RUN_END_ENCODED) {
    const int64_t run = arrow::ree_util::FindPhysicalIndex(array, row, array.offset);
    return RangeBytes(array.child_data[1], run, run + 1);
  }
  if (IsNullAt(array, row)) return 0;
  if (array.type->id() == Type::DICTIONARY) {
    const int64_t index = IndexAt(array, row);
    const bool is_valid = index >= 0 && index < array.dictionary().length;
    return is_valid ? RangeBytes(array.dictionary(), index, index + 1) : 0;
  }
  if (array.type->id() == Type::LARGE_LIST_VIEW) {
    const int64_t first = array.GetValues<int64_t>(1)[row];
    return RangeBytes(array.child_data[0], first, first + array.GetValues<int64_t>(2)[row]);
  }
  if (array.type->id() != Type::LIST_VIEW) {
    return array.GetValues<arrow::BinaryViewType::c_type>(1)[row].size();
  }
  const int64_t first = array.GetValues<int32_t>(1)[row];
  return RangeBytes(array.child_data[0], first, first + array.GetValues<int32_t>(2)[row]);
}

// What the rows take beyond an offset each.
int64_t ContentBytes(const ArraySpan& array, int64_t begin, int64_t end) {
  switch (array.type->id()) {
    case Type::STRING:
    case Type::BINARY:
    case Type::LIST:
    case Type::MAP:
      return BytesByOffsets<int32_t>(array, begin, end);
    case Type::LARGE_STRING:
    case Type::LARGE_BINARY:
    case Type::LARGE_LIST:
      return BytesByOffsets<int64_t>(array, begin, end);
    case Type::FIXED_SIZE_LIST: {
      const int64_t size = static_cast<const arrow::FixedSizeListType&>(*array.type).list_size();
      return RangeBytes(array.child_data[0], (array.offset + begin) * size,
                        (array.offset + end) * size);
    }
    case Type::DICTIONARY:
    case Type::STRING_VIEW:
    case Type::BINARY_VIEW:
    case Type::RUN_END_ENCODED:
    case Type::LARGE_LIST_VIEW:
    case Type::LIST_VIEW: {
      int64_t bytes = 0;
      for (int64_t row = begin; row < end; ++row) bytes += IndirectBytes(array, row);
      return bytes;
    }
    default:
      return (end - begin) * kOffsetBytes;
  }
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

int64_t RangeBytes(const ArraySpan& array, int64_t begin, int64_t end) {
  if (begin == end) return 0;
  const Type::type id = array.type->id();
  if (id == Type::EXTENSION) {
    ArraySpan storage = array;
    storage.type = static_cast<const arrow::ExtensionType&>(*array.type).storage_type().get();
    return RangeBytes(storage, begin, end);
  }
  if (id == Type::STRUCT) {
    int64_t bytes = 0;
    for (const ArraySpan& field : array.child_data) {
      bytes += RangeBytes(field, array.offset + begin, array.offset + end);
    }
    return bytes;
  }
  if (id != Type::DICTIONARY && arrow::is_fixed_width(id)) {
    return (end - begin) * FixedBytes(*array.type);
  }
  return ((end - begin) * kOffsetBytes) + ContentBytes(array, begin, end);
}

int64_t LeastRowBytes(const arrow::FieldVector& fields) {
  int64_t bytes = 0;
  for (const auto& field : fields) bytes += LeastBytes(*field->type());
  return bytes;
}

Result<ColumnPtr> RowBytes(const Chunk& chunk, arrow::MemoryPool* pool) {
  const int64_t rows = RowCount(chunk);
  ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateBuffer(rows * sizeof(uint32_t), pool));
  auto* bytes = buffer->mutable_data_as<uint32_t>();
  std::fill_n(bytes, rows, 0);
  const std::vector<size_t> aliases = FirstPositions(chunk);
  int64_t fixed = 0;
  int64_t total = 0;
  for (size_t i = 0; i < chunk.size(); ++i) {
    // The null columns of deletes are one array, but not once they are merged with other rows.
    if (aliases[i] != i || arrow::is_fixed_width(*chunk[i]->type)) {
      fixed += LeastBytes(*chunk[i]->type);
      continue;
    }
    const ArraySpan array(*chunk[i]);
    total += RangeBytes(array, 0, rows);
    if (arrow::is_binary_like(array.type->id())) {
      const auto* offsets = array.GetValues<int32_t>(1);
      fixed += kOffsetBytes;
      for (int64_t row = 0; row < rows; ++row) bytes[row] += offsets[row + 1] - offsets[row];
    } else {
      for (int64_t row = 0; row < rows; ++row) bytes[row] += RangeBytes(array, row, row + 1);
    }
  }
  if (total + fixed > std::numeric_limits<uint32_t>::max()) {
    return Status::CapacityError("a row is larger than the limit of 4 GiB");
  }
  for (int64_t row = 0; row < rows; ++row) bytes[row] += fixed;
  return arrow::ArrayData::Make(arrow::uint32(), rows, {nullptr, std::move(buffer)}, 0);
}

}  // namespace weir::inline columns
