#include "columns/gather.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "base/arrow_internal.h"
#include "base/bytes.h"

namespace weir::inline columns {
namespace {

using arrow::ArrayData;
using arrow::bit_util::GetBit;
using BufferPtr = std::shared_ptr<arrow::Buffer>;
using Sources = std::span<const ArrayData* const>;

// Below this many rows, handing columns to other threads costs more than it saves.
constexpr int64_t kParallelRows = 2048;

Result<BufferPtr> Allocate(int64_t bytes, arrow::MemoryPool* pool) {
  return arrow::AllocateBuffer(bytes, pool);
}

inline void CopyBits(const uint8_t* from, int64_t first, int64_t count, uint8_t* out, int64_t at) {
  constexpr int64_t kFewBits = 16;
  if (count > kFewBits) return CopyBitmap(from, first, count, out, at);
  for (int64_t i = 0; i < count; ++i)
    arrow::bit_util::SetBitTo(out, at + i, GetBit(from, first + i));
}

Result<BufferPtr> GatherBits(Sources sources, const Picks& picks, arrow::MemoryPool* pool) {
  ARROW_ASSIGN_OR_RAISE(BufferPtr bitmap, arrow::AllocateEmptyBitmap(picks.rows(), pool));
  int64_t at = 0;
  for (const Pick& pick : picks.ranges()) {
    const ArrayData& source = *sources[pick.source];
    CopyBits(source.GetValues<uint8_t>(1, 0), source.offset + pick.row, pick.count,
             bitmap->mutable_data(), at);
    at += pick.count;
  }
  return bitmap;
}

// Leaves `out` without a bitmap if no picked row is null. Often none is, where the sources' nulls
// are those of deletes.
Status GatherValidity(Sources sources, const Picks& picks, arrow::MemoryPool* pool,
                      ArrayData& out) {
  std::vector<const uint8_t*> bitmaps;
  bitmaps.reserve(sources.size());
  for (const ArrayData* source : sources) {
    bitmaps.push_back(source->GetNullCount() > 0 ? source->GetValues<uint8_t>(0, 0) : nullptr);
  }
  if (std::ranges::count(bitmaps, nullptr) == std::ssize(bitmaps)) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(BufferPtr bitmap, arrow::AllocateBitmap(picks.rows(), pool));
  uint8_t* bits = bitmap->mutable_data();
  std::fill_n(bits, bitmap->size(), 0xFF);
  int64_t at = 0;
  for (const Pick& pick : picks.ranges()) {
    if (const uint8_t* from = bitmaps[pick.source]) {
      CopyBits(from, sources[pick.source]->offset + pick.row, pick.count, bits, at);
    }
    at += pick.count;
  }
  out.null_count = picks.rows() - CountSetBits(bits, 0, picks.rows());
  if (out.null_count > 0) out.buffers[0] = std::move(bitmap);
  return Status::OK();
}

// `Width` is a size_t, or a compile-time constant that turns a copy into one move.
template <typename Width>
void CopyFixed(Sources sources, const Picks& picks, Width width, uint8_t* out) {
  std::vector<const uint8_t*> values;
  values.reserve(sources.size());
  for (const ArrayData* source : sources) {
    values.push_back(source->GetValues<uint8_t>(1, static_cast<int64_t>(source->offset * width)));
  }
  for (const Pick& pick : picks.ranges()) {
    const uint8_t* from = values[pick.source] + (pick.row * width);
    PrefetchAhead(from);
    if (pick.count == 1) {
      std::memcpy(out, from, width);
    } else {
      std::memcpy(out, from, pick.count * width);
    }
    out += pick.count * width;
  }
}

[[gnu::noinline]] Result<BufferPtr> GatherFixed(Sources sources, const Picks& picks,
                                                arrow::MemoryPool* pool) {
  const int width = sources[0]->type->byte_width();
  ARROW_ASSIGN_OR_RAISE(BufferPtr values, Allocate(picks.rows() * width, pool));
  uint8_t* out = values->mutable_data();
  if (width == 1) {
    CopyFixed(sources, picks, std::integral_constant<size_t, 1>(), out);
  } else {
    WithWidth(width, [&](auto known) { CopyFixed(sources, picks, known, out); });
  }
  return values;
}

std::vector<const int32_t*> OffsetsOf(Sources sources) {
  std::vector<const int32_t*> offsets;
  offsets.reserve(sources.size());
  for (const ArrayData* source : sources) offsets.push_back(source->GetValues<int32_t>(1));
  return offsets;
}

[[gnu::noinline]] Result<BufferPtr> GatherOffsets(Sources sources, const Picks& picks,
                                                  arrow::MemoryPool* pool) {
  ARROW_ASSIGN_OR_RAISE(BufferPtr buffer, Allocate((picks.rows() + 1) * 4, pool));
  const std::vector<const int32_t*> offsets = OffsetsOf(sources);
  auto* out = buffer->mutable_data_as<int32_t>();
  int64_t end = 0;
  *out++ = 0;
  for (const Pick& pick : picks.ranges()) {
    const int32_t* from = offsets[pick.source] + pick.row;
    PrefetchAhead(from);
    const int64_t shift = end - from[0];
    end = from[pick.count] + shift;
    for (uint32_t i = 1; i < pick.count; ++i) *out++ = static_cast<int32_t>(from[i] + shift);
    *out++ = static_cast<int32_t>(end);
  }
  if (end > std::numeric_limits<int32_t>::max()) {
    return Status::CapacityError("a batch holds more than 2 GiB in one column");
  }
  return buffer;
}

[[gnu::noinline]] Result<BufferPtr> GatherText(Sources sources, const Picks& picks, int64_t bytes,
                                               arrow::MemoryPool* pool) {
  ARROW_ASSIGN_OR_RAISE(BufferPtr buffer, Allocate(bytes + int64_t{kShortValueBytes}, pool));
  const std::vector<const int32_t*> offsets = OffsetsOf(sources);
  std::vector<std::string_view> texts;
  texts.reserve(sources.size());
  for (const ArrayData* source : sources) {
    const BufferPtr& text = source->buffers[2];
    texts.push_back(text ? std::string_view(*text) : std::string_view());
  }
  uint8_t* out = buffer->mutable_data();
  for (const Pick& pick : picks.ranges()) {
    const int32_t* from = offsets[pick.source] + pick.row;
    const std::string_view text = texts[pick.source];
    const std::string_view value(text.data() + from[0], from[pick.count] - from[0]);
    PrefetchAhead(text.data() + from[0]);
    CopyValue(value, text.data() + text.size(), out);
    out += value.size();
  }
  return arrow::SliceBuffer(buffer, 0, bytes);
}

Status GatherChildren(Sources sources, const Picks& picks, arrow::MemoryPool* pool,
                      ArrayData& out) {
  Picks child_picks(pool);
  if (picks.must_copy()) child_picks.RequireCopy();
  for (const Pick& pick : picks.ranges()) {
    const ArrayData& source = *sources[pick.source];
    if (out.type->id() == arrow::Type::STRUCT) {
      child_picks.Add(pick.source, source.offset + pick.row, pick.count);
    } else {
      const int32_t* offsets = source.GetValues<int32_t>(1) + pick.row;
      child_picks.Add(pick.source, offsets[0], offsets[pick.count] - offsets[0]);
    }
  }
  std::vector<const ArrayData*> children(sources.size());
  for (int field = 0; field < out.type->num_fields(); ++field) {
    for (size_t i = 0; i < sources.size(); ++i) children[i] = sources[i]->child_data[field].get();
    ARROW_RETURN_NOT_OK(
        GatherColumn(children, child_picks, pool).Value(&out.child_data.emplace_back()));
  }
  return Status::OK();
}

// The first position from `first` on that holds the same array as `column` in every source.
size_t FirstAlias(std::span<const Chunk* const> sources, size_t first, size_t column) {
  if (first == column) return column;
  while (!std::ranges::all_of(sources, [&](auto* s) { return (*s)[first] == (*s)[column]; })) {
    ++first;
  }
  return first;
}

}  // namespace

Result<ColumnPtr> GatherColumn(Sources sources, const Picks& picks, arrow::MemoryPool* pool) {
  if (picks.ranges().size() == 1 && !picks.must_copy()) {
    const Pick& only = picks.ranges()[0];
    return sources[only.source]->Slice(only.row, only.count);
  }
  const auto& type = sources[0]->type;
  if (std::ranges::all_of(sources, [](auto* s) { return s->GetNullCount() == s->length; })) {
    ARROW_ASSIGN_OR_RAISE(const auto nulls, arrow::MakeArrayOfNull(type, picks.rows(), pool));
    return nulls->data();
  }
  WEIR_ASSERT(std::ranges::all_of(picks.ranges(), [&](const Pick& pick) {
    return pick.source < sources.size() && pick.row + pick.count <= sources[pick.source]->length;
  }));
  ColumnPtr out = ArrayData::Make(type, picks.rows(), {nullptr}, 0);
  ARROW_RETURN_NOT_OK(GatherValidity(sources, picks, pool, *out));
  if (type->id() == arrow::Type::BOOL) {
    ARROW_RETURN_NOT_OK(GatherBits(sources, picks, pool).Value(&out->buffers.emplace_back()));
  } else if (arrow::is_fixed_width(*type)) {
    ARROW_RETURN_NOT_OK(GatherFixed(sources, picks, pool).Value(&out->buffers.emplace_back()));
  } else if (type->id() != arrow::Type::STRUCT) {
    ARROW_RETURN_NOT_OK(GatherOffsets(sources, picks, pool).Value(&out->buffers.emplace_back()));
  }
  if (arrow::is_binary_like(type->id())) {
    const int64_t bytes = out->GetValues<int32_t>(1)[picks.rows()];
    ARROW_RETURN_NOT_OK(
        GatherText(sources, picks, bytes, pool).Value(&out->buffers.emplace_back()));
  } else if (type->num_fields() > 0) {
    ARROW_RETURN_NOT_OK(GatherChildren(sources, picks, pool, *out));
  }
  return out;
}

Result<Chunk> Gather(std::span<const Chunk* const> sources, const Picks& picks, Executor& executor,
                     arrow::MemoryPool* pool) {
  Chunk out(sources[0]->size());
  std::vector<size_t> aliases = FirstPositions(*sources[0]);
  for (size_t column = 0; column < out.size(); ++column) {
    aliases[column] = FirstAlias(sources, aliases[column], column);
  }
  const auto gather = [&](size_t column) {
    if (aliases[column] != column) return Status::OK();
    std::vector<const ArrayData*> arrays;
    arrays.reserve(sources.size());
    for (const Chunk* source : sources) arrays.push_back((*source)[column].get());
    return GatherColumn(arrays, picks, pool).Value(&out[column]);
  };
  if (picks.rows() >= kParallelRows && picks.ranges().size() > 1) {
    ARROW_RETURN_NOT_OK(executor.ParallelFor(out.size(), gather));
  } else {
    for (size_t column = 0; column < out.size(); ++column) ARROW_RETURN_NOT_OK(gather(column));
  }
  for (size_t column = 0; column < out.size(); ++column) out[column] = out[aliases[column]];
  return out;
}

std::unique_ptr<ChunkStream> KeepKeysWhole(std::unique_ptr<ChunkStream> rows, Executor& executor,
                                           arrow::MemoryPool* pool) {
  return MakeStream([rows = std::move(rows), &executor, pool,
                     held = std::optional<Chunk>()]() mutable -> Result<std::optional<Chunk>> {
    while (true) {
      ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> next, rows->Next());
      if (next && !held) {
        held = std::move(next);
        continue;
      }
      if (!next || Strings(*(*held)[0])[RowCount(*held) - 1] != Strings(*(*next)[0])[0]) {
        return std::exchange(held, std::move(next));
      }
      const int64_t count = RowCount(*next);
      const int64_t moved = EndOfKey(Strings(*(*next)[0]), 0, count);
      Picks picks(pool);
      picks.Add(0, 0, RowCount(*held));
      picks.Add(1, 0, moved);
      ARROW_ASSIGN_OR_RAISE(
          held, Gather(std::array<const Chunk*, 2>{&*held, &*next}, picks, executor, pool));
      if (moved == count) continue;
      for (ColumnPtr& column : *next) column = column->Slice(moved, count - moved);
      return std::exchange(held, std::move(next));
    }
  });
}

}  // namespace weir::inline columns
