#pragma once

#include "base/mutex.h"
#include "columns/gather.h"
#include "spine/spine.h"

namespace weir::spine {

// Fills a spine from pieces of any size. It joins small ones, since every scan of a spine visits
// all of its runs. Which of two rows with one key arrives first is not defined. Thread-safe.
class BatchedInserts {
 public:
  BatchedInserts(Supersedes supersedes, const std::shared_ptr<Workspace>& work)
      : work_(*work), spine_(std::make_shared<Spine>(std::move(supersedes), work)) {}

  // Copies the picked rows. `rows` is the only source of the picks.
  Status Add(uint32_t shard, const Chunk& rows, Picks picks);
  Status Add(uint32_t shard, const Chunk& rows);
  // Adds every row, to the shard that is given for it.
  Status Add(std::span<const uint32_t> shards, const Chunk& rows);

  // Seals the spine.
  Result<std::shared_ptr<Spine>> Finish();

 private:
  struct Piece {
    Chunk rows;
    PoolVector<uint32_t> shards;  // One for each row, or one for all.
  };
  using Pieces = std::vector<Piece>;

  Status Hold(const Chunk& rows, Picks picks, std::span<const uint32_t> shards);

  Status Insert(Pieces pieces);

  Workspace& work_;
  std::shared_ptr<Spine> spine_;
  std::atomic<int64_t> arrivals_ = 0;
  Mutex mutex_;
  Pieces waiting_ GUARDED_BY(mutex_);
  int64_t waiting_bytes_ GUARDED_BY(mutex_) = 0;
};

}  // namespace weir::spine
