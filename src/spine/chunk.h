#pragma once

#include <optional>
#include <vector>

#include "base/columns.h"
#include "base/errors.h"

namespace weir {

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

// Calls `visit`, which returns a Status, with each remaining chunk.
template <typename Visit>
Status ForEachChunk(ChunkStream& stream, const Visit& visit) {
  while (true) {
    ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> chunk, stream.Next());
    if (!chunk) return Status::OK();
    ARROW_RETURN_NOT_OK(visit(*chunk));
  }
}

}  // namespace weir
