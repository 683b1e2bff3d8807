#include "spine/batched_inserts.h"

#include <array>

namespace weir::spine {

Status BatchedInserts::Add(uint32_t shard, const Chunk& rows) {
  Picks all(work_.pool());
  all.Add(0, 0, RowCount(rows));
  return Add(shard, rows, std::move(all));
}

Status BatchedInserts::Add(uint32_t shard, const Chunk& rows, Picks picks) {
  return Hold(rows, std::move(picks), {&shard, 1});
}

Status BatchedInserts::Add(std::span<const uint32_t> shards, const Chunk& rows) {
  int64_t bytes = RowCount(rows) * kRowOverheadBytes;
  for (const ColumnPtr& column : rows) bytes += RangeBytes(*column, 0, column->length);
  if (bytes < work_.sizes().chunk / 2) {
    Picks all(work_.pool());
    all.Add(0, 0, RowCount(rows));
    return Hold(rows, std::move(all), shards);
  }
  auto placements = MakePoolVector<Placement>(work_.pool(), shards.size());
  for (uint32_t row = 0; row < shards.size(); ++row) placements[row] = {shards[row], row};
  return spine_->Insert(rows, placements, arrivals_++);
}

Status BatchedInserts::Hold(const Chunk& rows, Picks picks, std::span<const uint32_t> shards) {
  if (picks.rows() == 0) return Status::OK();
  picks.RequireCopy();
  Piece piece{.shards = {shards.begin(), shards.end(), PoolAllocator<uint32_t>(work_.pool())}};
  ARROW_ASSIGN_OR_RAISE(piece.rows,
                        Gather(std::array{&rows}, picks, work_.executor(), work_.pool()));
  MutexLock lock(mutex_);
  waiting_bytes_ +=
      BufferBytes(piece.rows) + HeaderBytes(piece.rows) + (picks.rows() * kRowOverheadBytes);
  waiting_.push_back(std::move(piece));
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
  for (const auto& [piece, shards] : pieces) {
    picks.Add(sources.size(), 0, RowCount(piece));
    sources.push_back(&piece);
    for (int64_t row = 0; row < RowCount(piece); ++row) {
      placements.push_back(
          {shards[shards.size() > 1 ? row : 0], static_cast<uint32_t>(placements.size())});
    }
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
