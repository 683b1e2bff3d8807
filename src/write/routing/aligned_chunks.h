#pragma once

#include "hudi/row_versions.h"

namespace weir::write {

// Walks two streams of versions that are sorted by key, side by side. It gives all of `rows`, cut
// so that whatever `others` has of a chunk's keys is in one chunk too. Of a key that `others` has
// several times, only one row is found. The streams must outlive it.
class AlignedChunks : public ChunkStream {
 public:
  AlignedChunks(ChunkStream& rows, ChunkStream& others) : rows_(rows), others_(others) {}

  Result<std::optional<Chunk>> Next() override;

  // The chunk of `others` that goes with the latest of Next. It has no columns once they have
  // ended.
  const Chunk& others() const { return other_; }
  // The key's row in others(). Ask in key order.
  std::optional<int64_t> Find(std::string_view key);

 private:
  ChunkStream& rows_;
  ChunkStream& others_;
  Chunk current_;
  int64_t at_ = 0;
  Chunk other_;
  int64_t other_at_ = 0;
};

}  // namespace weir::write
