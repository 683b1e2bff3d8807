#pragma once

#include "spine/spine.h"

namespace weir::spine {

// One shard of a spine. It is empty if there is no spine.
struct RowSet {
  std::shared_ptr<const Spine> spine;
  uint32_t shard = 0;

  int64_t CountRows() const { return spine ? spine->CountRows(shard) : 0; }
  int64_t CountBytes() const { return spine ? spine->CountBytes(shard) : 0; }
  int64_t LargestRowBytes() const { return spine ? spine->LargestRowBytes(shard) : 0; }
  std::unique_ptr<ChunkStream> Scan(int64_t chunk_bytes) const {
    return spine ? spine->Scan(shard, chunk_bytes) : std::make_unique<EmptyStream>();
  }
};

}  // namespace weir::spine
