#include "spine/run_tournament.h"

#include <algorithm>

namespace weir::spine {

RunTournament::RunTournament(std::span<const std::shared_ptr<const Run>> runs, ShardRange shards)
    : shards_(shards), shard_(shards.first) {
  for (const auto& run : runs) cursors_.push_back({.run = run});
}

Status RunTournament::Resume() {
  for (Cursor& cursor : cursors_) {
    if (cursor.run != nullptr && cursor.at.page == nullptr) ARROW_RETURN_NOT_OK(Seek(cursor));
  }
  if (std::exchange(started_, true)) return Status::OK();
  std::erase_if(cursors_, [](const Cursor& cursor) { return cursor.run == nullptr; });
  losers_.resize(cursors_.size());
  StartNextShard();
  return Status::OK();
}

void RunTournament::Pause() {
  for (Cursor& cursor : cursors_) {
    cursor.source = -1;
    if (cursor.at.is_resident) cursor.at.page = nullptr;
  }
}

bool RunTournament::StartNextShard() {
  std::optional<uint32_t> least;
  for (const Cursor& cursor : cursors_) {
    if (cursor.run == nullptr) continue;
    const uint32_t shard = cursor.at.page->Shards()[cursor.at.row];
    least = std::min(least.value_or(shard), shard);
  }
  if (!least) return false;
  shard_ = *least;
  for (Cursor& cursor : cursors_) {
    if (cursor.run != nullptr) FindEnd(cursor);
  }
  PlayAll();
  return true;
}

bool RunTournament::BreaksTie(const Cursor& left, const Cursor& right) {
  if (!left.HasRow() || !right.HasRow()) return !right.HasRow();
  const int order = left.Key().compare(right.Key());
  if (order != 0) return order < 0;
  return left.at.page->ArrivalOf(left.at.row) < right.at.page->ArrivalOf(right.at.row);
}

Status RunTournament::Seek(Cursor& cursor) const {
  cursor.at.page = nullptr;
  ARROW_ASSIGN_OR_RAISE(std::optional<Run::Position> found,
                        cursor.run->Seek(cursor.at.first_row + cursor.at.row, shards_));
  if (!found) {
    cursor = {};
    return Status::OK();
  }
  cursor.at = std::move(*found);
  cursor.keys = Strings(*cursor.at.page->rows[0]);
  cursor.row_bytes = cursor.at.page->RowSizes().data();
  cursor.source = -1;
  FindEnd(cursor);
  return Status::OK();
}

void RunTournament::FindEnd(Cursor& cursor) const {
  const std::span<const uint32_t> shards = cursor.at.page->Shards();
  cursor.end =
      std::upper_bound(shards.begin() + cursor.at.row, shards.end(), shard_) - shards.begin();
}

bool RunTournament::TurnPage(Cursor& cursor) {
  if (cursor.at.row < cursor.at.page->size()) {  // The page goes on with another shard.
    if (cursor.at.page->Shards()[cursor.at.row] > shards_.last) cursor = {};
    return true;
  }
  OrThrow(Seek(cursor));
  return !cursor.HasRow() ||
         (cursor.Key().starts_with(shared_) && cursor.keys[cursor.end - 1].starts_with(shared_));
}

void RunTournament::PlayAll() {
  std::optional<std::string_view> shared;
  for (const Cursor& cursor : cursors_) {
    if (!cursor.HasRow()) continue;
    for (const std::string_view key : {cursor.Key(), cursor.keys[cursor.end - 1]}) {
      const std::string_view so_far = shared.value_or(key);
      shared = so_far.substr(0, std::ranges::mismatch(so_far, key).in1 - so_far.begin());
    }
  }
  shared_ = shared.value_or("");
  winner_ = Play(1);
}

// Node n has the children 2n and 2n + 1, and the leaves follow the inner nodes.
RunTournament::Head RunTournament::Play(size_t node) {
  if (node >= cursors_.size()) return HeadOf(node - cursors_.size());
  Head winner = Play(2 * node);
  losers_[node] = Play((2 * node) + 1);
  if (Precedes(losers_[node], winner)) std::swap(losers_[node], winner);
  return winner;
}

}  // namespace weir::spine
