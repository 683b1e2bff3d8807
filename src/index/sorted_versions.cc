#include "index/sorted_versions.h"

#include <algorithm>

#include "columns/gather.h"
#include "index/log_winners.h"

namespace weir::index {

Status SortedVersions::Add(uint32_t source, ChunkStream& versions) {
  WEIR_ASSERT(sorted_ == nullptr);
  return ForEachChunk(versions, [&](Chunk chunk) {
    const int64_t rows = RowCount(chunk);
    ARROW_ASSIGN_OR_RAISE(auto sources,
                          arrow::AllocateBuffer(rows * sizeof source, context_.pool()));
    std::fill_n(sources->mutable_data_as<uint32_t>(), rows, source);
    chunk.push_back(
        arrow::ArrayData::Make(arrow::uint32(), rows, {nullptr, std::move(sources)}, 0));
    return spine_.InsertWhole(chunk, arrivals_++);
  });
}

Result<bool> SortedVersions::Refill() {
  if (sorted_ == nullptr) {
    ARROW_RETURN_NOT_OK(spine_.Seal());
    sorted_ = spine_.Scan(0, context_.sizes().chunk);
  }
  if (!current_.empty() && at_ < RowCount(current_)) return true;
  ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> next, sorted_->Next());
  current_ = std::move(next).value_or(Chunk());
  at_ = 0;
  return !current_.empty();
}

Result<SortedVersions::Matches> SortedVersions::Find(Strings keys, int64_t count) {
  arrow::MemoryPool* pool = context_.pool();
  Matches found{.matches = MakePoolVector<Match>(pool)};
  LogWinners winners(context_, rule_);
  for (int64_t key = 0; key < count;) {
    ARROW_ASSIGN_OR_RAISE(const bool has_more, Refill());
    if (!has_more) break;
    const Strings stored(*current_[hudi::kKeyColumn]);
    const auto* sources = current_.back()->GetValues<uint32_t>(1);
    Picks rows(pool);
    auto numbers = MakePoolVector<uint32_t>(pool);
    for (; at_ < RowCount(current_); ++at_) {
      key = keys.Seek(stored[at_], key, count);
      if (key == count) break;
      if (keys[key] != stored[at_]) continue;
      // The versions that one source has of one key are next to each other.
      if (found.matches.empty() || found.matches.back().key != key ||
          found.matches.back().source != sources[at_]) {
        found.matches.push_back({static_cast<uint32_t>(key), sources[at_]});
      } else {
        found.matches.back().repeats = true;
      }
      rows.Add(0, at_);
      numbers.push_back(found.matches.size() - 1);
    }
    if (numbers.empty()) continue;
    ARROW_ASSIGN_OR_RAISE(Chunk versions,
                          CopyWithoutKeys(context_, {current_.begin(), current_.end() - 1}, rows));
    ARROW_RETURN_NOT_OK(winners.Add(std::move(versions), numbers));
  }
  if (!found.matches.empty()) ARROW_RETURN_NOT_OK(winners.Collect().Value(&found.versions));
  return found;
}

}  // namespace weir::index
