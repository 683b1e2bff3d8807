#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "base/interrupt.h"
#include "columns/arrays.h"

namespace weir::inline columns {

// Columns of one length, at least one, known by position. The same array may stand in several
// positions, and what copies a chunk then copies it once.
using Chunk = std::vector<ColumnPtr>;

inline int64_t RowCount(const Chunk& chunk) { return chunk[0]->length; }

// For each position, the first that holds the same array.
std::vector<size_t> FirstPositions(const Chunk& chunk);

// What its buffers take, each once and whole.
int64_t BufferBytes(const Chunk& chunk);
// About what its arrays take beside their buffers, which no pool sees.
int64_t HeaderBytes(const Chunk& chunk);

// Appends a column of nulls for each of `fields`.
Status AppendNullColumns(const arrow::FieldVector& fields, Chunk& chunk, arrow::MemoryPool* pool);

// Yields chunks that are not empty, and then nothing, however often it is asked.
class ChunkStream {
 public:
  virtual ~ChunkStream() = default;
  virtual Result<std::optional<Chunk>> Next() = 0;
};

class EmptyStream : public ChunkStream {
 public:
  Result<std::optional<Chunk>> Next() override { return std::nullopt; }
};

// A stream that is given as a function.
template <typename Produce>
class StreamOf : public ChunkStream {
 public:
  explicit StreamOf(Produce produce) : produce_(std::move(produce)) {}
  Result<std::optional<Chunk>> Next() override { return produce_(); }

 private:
  Produce produce_;
};

template <typename Produce>
std::unique_ptr<ChunkStream> MakeStream(Produce produce) {
  return std::make_unique<StreamOf<Produce>>(std::move(produce));
}

inline std::unique_ptr<ChunkStream> StreamOfOne(Chunk chunk) {
  return MakeStream(
      [next = std::optional(std::move(chunk))]() mutable -> Result<std::optional<Chunk>> {
        return std::exchange(next, std::nullopt);
      });
}

// Passes each chunk through `change`, which returns a Result<Chunk> that may have no rows.
template <typename Change>
std::unique_ptr<ChunkStream> MapChunks(std::unique_ptr<ChunkStream> from, Change change) {
  return MakeStream(
      [from = std::move(from), change = std::move(change)]() -> Result<std::optional<Chunk>> {
        while (true) {
          ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> chunk, from->Next());
          if (!chunk) return chunk;
          ARROW_ASSIGN_OR_RAISE(Chunk changed, change(std::move(*chunk)));
          if (RowCount(changed) > 0) return changed;
        }
      });
}

// Calls `visit`, which returns a Status, with each remaining chunk.
template <typename Visit>
Status ForEachChunk(ChunkStream& stream, const Visit& visit) {
  while (true) {
    ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> chunk, stream.Next());
    if (!chunk) return Status::OK();
    ARROW_RETURN_NOT_OK(CheckNotStopped());
    ARROW_RETURN_NOT_OK(visit(*chunk));
  }
}

// What the rows from `begin` up to `end` take as a table's column, leaving out bitmaps. The array
// may have any type that input can: a dictionary counts as its values, and null as a number.
int64_t RangeBytes(const arrow::ArraySpan& array, int64_t begin, int64_t end);

// What a row takes even if all of its values are null.
int64_t LeastRowBytes(const arrow::FieldVector& fields);

// What each row of the chunk takes, as uint32 and counted as RangeBytes does. An array that stands
// in several positions has its text counted once.
Result<ColumnPtr> RowBytes(const Chunk& chunk, arrow::MemoryPool* pool);

}  // namespace weir::inline columns
