#include "index/log_winners.h"

#include <algorithm>
#include <array>

namespace weir::index {

Result<Chunk> CopyWithoutKeys(const Context& context, Chunk versions, Picks& rows) {
  rows.RequireCopy();
  versions[hudi::kKeyColumn] = versions[hudi::kOpColumn];
  return Gather(std::array{&std::as_const(versions)}, rows, *context.executor, context.pool());
}

Status LogWinners::Add(Chunk versions, std::span<const uint32_t> keys) {
  // What a chunk of one row costs, in rows.
  constexpr int64_t kRowsPerChunk = 64;
  WEIR_ASSERT(!keys.empty() && std::ssize(keys) == RowCount(versions));
  places_.resize(std::max<size_t>(places_.size(), std::ranges::max(keys) + 1));
  const auto number = static_cast<int32_t>(chunks_.size());
  const Chunk& added = chunks_.emplace_back(std::move(versions));
  for (uint32_t row = 0; row < keys.size(); ++row) {
    Place& place = places_[keys[row]];
    if (place.chunk < 0) keys_.push_back(keys[row]);
    if (place.chunk < 0 || rule_(added, row, chunks_[place.chunk], place.row))
      place = {number, row};
  }
  held_rows_ += std::ssize(keys) + kRowsPerChunk;
  if (held_rows_ < 2 * (std::ssize(keys_) + kRowsPerChunk)) return Status::OK();

  ARROW_ASSIGN_OR_RAISE(Chunk winners, Collect());
  chunks_ = {std::move(winners)};
  for (uint32_t row = 0; row < keys_.size(); ++row) places_[keys_[row]] = {0, row};
  held_rows_ = std::ssize(keys_);
  return Status::OK();
}

Result<Chunk> LogWinners::Collect() const {
  WEIR_ASSERT(!keys_.empty());
  std::vector<const Chunk*> sources;
  sources.reserve(chunks_.size());
  for (const Chunk& chunk : chunks_) sources.push_back(&chunk);
  Picks picks(context_.pool());
  for (const uint32_t key : keys_) picks.Add(places_[key].chunk, places_[key].row);
  return Gather(sources, picks, *context_.executor, context_.pool());
}

}  // namespace weir::index
