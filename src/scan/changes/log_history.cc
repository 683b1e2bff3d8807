#include "scan/changes/log_history.h"

#include <algorithm>

#include "columns/gather.h"

namespace weir::scan {
namespace {

// Of all histories of the process, since a feed keeps its own for as long as its consumer stalls.
std::atomic<int64_t> bytes_of_histories = 0;

// For work under a mutex. Its threads cannot take up other work that waits for the same.
Context Alone(Context context) {
  context.executor = std::make_shared<Executor>(1);
  context.fetcher = std::make_shared<Executor>(context.fetcher->threads());
  context.work = std::make_shared<Workspace>(*context.budget, *context.executor, context.sizes());
  return context;
}

}  // namespace

LogHistory::~LogHistory() { bytes_of_histories -= bytes_; }

Result<std::optional<LogHistory::Split>> LogHistory::Between(const Context& context,
                                                             const FileSlice& slice,
                                                             const Snapshot& before,
                                                             const Snapshot& after) {
  const auto base_of = [](const FileSlice& one) { return one.base ? one.base->name.instant : ""; };
  if (base_of(slice) != base_of(slice_)) return std::nullopt;
  {
    const MutexLock lock(mutex_);
    if (!is_indexed_) {
      ARROW_ASSIGN_OR_RAISE(blocks_, AllBlocks(Alone(context), snapshot_, slice_));
      for (LocatedBlock& located : blocks_) located.file = nullptr;
      is_indexed_ = true;
    }
  }
  const auto counts_in = [](const Snapshot& then) {
    return [&then](const LocatedBlock& located) {
      return then.timeline.IsCommitted(located.block.Header(hudi::LogHeaderKey::kInstant));
    };
  };
  const auto own = std::ranges::find_if_not(blocks_, counts_in(before));
  const auto later = std::find_if_not(own, blocks_.end(), counts_in(after));
  if (std::any_of(own, later, counts_in(before)) ||
      std::any_of(later, blocks_.end(), counts_in(after)) ||
      std::any_of(blocks_.begin(), later, std::mem_fn(&LocatedBlock::is_partial)))
    return std::nullopt;
  return Split{static_cast<size_t>(own - blocks_.begin()), {own, later}};
}

Status LogHistory::DecodeUpTo(const Context& context, const Projection& projection, size_t blocks) {
  constexpr int64_t kBytesPerRecord = 96;
  const int64_t room = context.budget->workable_bytes() / 16;
  const hudi::MergeRule rule = snapshot_.merge_rule();
  for (; decoded_blocks_ < blocks && !is_full_; ++decoded_blocks_) {
    const LocatedBlock& located = blocks_[decoded_blocks_];
    std::vector<Chunk> decoded;
    int64_t bytes = 0;
    const auto versions = ReadBlocks(context, {&located, 1}, projection, context.sizes().chunk);
    while (!is_full_) {
      ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> chunk, versions->Next());
      if (!chunk) break;
      bytes += BufferBytes(*chunk) + HeaderBytes(*chunk) + (kBytesPerRecord * RowCount(*chunk));
      decoded.push_back(std::move(*chunk));
      is_full_ = bytes_of_histories + bytes > room;
    }
    if (is_full_) break;
    bytes_ += bytes;
    bytes_of_histories += bytes;
    for (Chunk& chunk : decoded) {
      const Chunk& kept = chunks_.emplace_back(std::move(chunk));
      const Strings keys(*kept[hudi::kKeyColumn]);
      for (uint32_t row = 0; row < RowCount(kept); ++row) {
        std::vector<Winner>& so_far = winners_[keys[row]];
        if (so_far.empty() || rule(kept, row, chunks_[so_far.back().chunk], so_far.back().row))
          so_far.push_back({static_cast<uint32_t>(decoded_blocks_),
                            static_cast<uint32_t>(chunks_.size() - 1), row});
      }
    }
  }
  return Status::OK();
}

Result<std::optional<Chunk>> LogHistory::Winners(const Context& context,
                                                 const Projection& projection,
                                                 const spine::Spine& keys, size_t& blocks) {
  std::vector<Chunk> sources;
  Picks picks(context.pool());
  {
    const MutexLock lock(mutex_);
    if (decoded_blocks_ < blocks && !is_full_)
      ARROW_RETURN_NOT_OK(DecodeUpTo(Alone(context), projection, blocks));
    blocks = std::min(blocks, decoded_blocks_);
  }
  std::unordered_map<uint32_t, size_t> source_of_chunk;
  ARROW_RETURN_NOT_OK(ForEachChunk(*keys.Scan(0, context.sizes().chunk), [&](const Chunk& some) {
    const Strings texts(*some[0]);
    const MutexLock lock(mutex_);
    for (int64_t row = 0; row < RowCount(some); ++row) {
      const auto found = winners_.find(texts[row]);
      if (found == winners_.end()) continue;
      const auto end = std::ranges::lower_bound(found->second, blocks, {}, &Winner::block);
      if (end == found->second.begin()) continue;
      const Winner& winner = *std::prev(end);
      const auto [source, is_new] = source_of_chunk.emplace(winner.chunk, sources.size());
      if (is_new) sources.push_back(chunks_[winner.chunk]);
      picks.Add(source->second, winner.row);
    }
    return Status::OK();
  }));
  if (sources.empty()) return std::nullopt;
  std::vector<const Chunk*> pointers(sources.size());
  std::ranges::transform(sources, pointers.begin(), [](const Chunk& chunk) { return &chunk; });
  return Gather(pointers, picks, *context.executor, context.pool());
}

}  // namespace weir::scan
