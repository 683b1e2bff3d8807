#include "spine/batched_inserts.h"

#include <array>

namespace weir::spine {

Status BatchedInserts::Add(uint32_t shard, const Chunk& rows) {
  Picks all(work_.pool());
  all.Add(0, 0, RowCount(rows));
  return Add(shard, rows, std::move(all));
}

Status BatchedInserts::Add(uint32_t shard, const Chunk& rows, Picks picks) {
  if (picks.rows() == 0) return Status::OK();
  picks.RequireCopy();
  ARROW_ASSIGN_OR_RAISE(Chunk piece,
                        Gather(std::array{&rows}, picks, work_.executor(), work_.pool()));
  MutexLock lock(mutex_);
  waiting_bytes_ += BufferBytes(piece) + HeaderBytes(piece) + (picks.rows() * kRowOverheadBytes);
  waiting_.emplace_back(shard, std::move(piece));
  if (waiting_bytes_ < work_.sizes().run / 2) return Status::OK();
  Pieces full = std::exchange(waiting_, {});
  waiting_bytes_ = 0;
  lock.unlock();
  return Insert(std::move(full));
}

Status BatchedInserts::Insert(Pieces pieces) {
  if (pieces.empty()) return Status::OK();
  std::vector<const Chunk*> sources;
  Picks picks(work_.pool());
  auto placements = MakePoolVector<Placement>(work_.pool());
  for (const auto& [shard, piece] : pieces) {
    picks.Add(sources.size(), 0, RowCount(piece));
    sources.push_back(&piece);
    while (std::ssize(placements) < picks.rows())
      placements.push_back({shard, static_cast<uint32_t>(placements.size())});
  }
  ARROW_ASSIGN_OR_RAISE(const Chunk rows, Gather(sources, picks, work_.executor(), work_.pool()));
  pieces.clear();
  return spine_->Insert(rows, placements, arrivals_++);
}

Result<std::shared_ptr<Spine>> BatchedInserts::Finish() {
  const MutexLock lock(mutex_);
  ARROW_RETURN_NOT_OK(Insert(std::exchange(waiting_, {})));
  ARROW_RETURN_NOT_OK(spine_->Seal());
  return spine_;
}

}  // namespace weir::spine
