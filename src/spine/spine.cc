#include "spine/spine.h"

#include <array>
#include <numeric>

#include "spine/gather.h"
#include "spine/row_bytes.h"

namespace weir {

Status Spine::Insert(const Chunk& rows, std::span<Placement> placements, int64_t arrival) {
  if (placements.empty()) return Status::OK();
  SortByKey(Strings(*rows[0]), placements, pool_);
  Picks picks(pool_);
  picks.RequireCopy();
  picks.Reserve(placements.size());
  for (const Placement& placement : placements) picks.Add(0, placement.row);
  ARROW_ASSIGN_OR_RAISE(Chunk sorted, Gather(std::array{&rows}, picks, executor_, pool_));
  PoolVector<int64_t> row_bytes = RowBytes(sorted, pool_);
  const auto run = std::make_shared<const Run>(std::move(sorted), std::move(row_bytes), arrival);

  const std::scoped_lock lock(mutex_);
  const int64_t count = std::ssize(placements);
  for (int64_t begin = 0, end = 0; begin < count; begin = end) {
    while (end < count && placements[end].shard == placements[begin].shard) ++end;
    shards_[placements[begin].shard].push_back({run, begin, end});
  }
  return Status::OK();
}

Status Spine::InsertAll(ChunkStream& rows) {
  int64_t arrival = 0;
  return ForEachChunk(rows, [&](const Chunk& chunk) {
    auto placements = MakePoolVector<Placement>(pool_, RowCount(chunk));
    for (uint32_t row = 0; row < placements.size(); ++row) placements[row] = {0, row};
    return Insert(chunk, placements, arrival++);
  });
}

int64_t Spine::CountRows(uint32_t shard) const {
  int64_t rows = 0;
  for (const Segment& segment : SegmentsOf(shard)) rows += segment.end - segment.begin;
  return rows;
}

int64_t Spine::CountBytes(uint32_t shard) const {
  int64_t bytes = 0;
  for (const Segment& segment : SegmentsOf(shard)) {
    const auto sizes = segment.run->row_bytes.begin();
    bytes = std::accumulate(sizes + segment.begin, sizes + segment.end, bytes);
  }
  return bytes;
}

std::unique_ptr<ChunkStream> Spine::Scan(uint32_t shard, int64_t chunk_bytes) const {
  return MergeSegments(SegmentsOf(shard), supersedes_, chunk_bytes, executor_, pool_);
}

std::vector<Segment> Spine::SegmentsOf(uint32_t shard) const {
  const std::scoped_lock lock(mutex_);
  const auto found = shards_.find(shard);
  return found == shards_.end() ? std::vector<Segment>() : found->second;
}

}  // namespace weir
