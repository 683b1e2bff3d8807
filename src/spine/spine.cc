#include "spine/spine.h"

#include <algorithm>
#include <array>

#include "columns/chunk.h"
#include "columns/gather.h"
#include "spine/run_tournament.h"

namespace weir::spine {

Status Spine::Insert(const Chunk& rows, std::span<Placement> placements, int64_t arrival) {
  if (placements.empty()) return Status::OK();
  if (const Runs resident = TakeRunsToSpillAsOne(); !resident.empty()) {
    ARROW_ASSIGN_OR_RAISE(auto merged, MergeToDisk(work_, resident));
    Add(std::move(merged));
  }
  ARROW_ASSIGN_OR_RAISE(Page page, Sort(rows, placements));
  page.arrival = arrival;
  Count(page);
  ARROW_ASSIGN_OR_RAISE(auto run, Run::Insert(work_, std::move(page)));
  Add(std::move(run));
  return Status::OK();
}

void Spine::Add(std::shared_ptr<const Run> run) {
  const auto spilled = run->spilled();
  const MutexLock lock(mutex_);
  if (spilled != nullptr) spilled_page_bytes_ += spilled->largest_page_bytes();
  runs_.push_back(std::move(run));
}

// Once the runs on disk fill half of a scan's room, more of them would likely have to be read back
// and merged. Merging them on their way out spares that write and read.
Runs Spine::TakeRunsToSpillAsOne() {
  const WorkSizes& sizes = work_->sizes();
  const Pressure pressure = work_->budget().pressure();
  const MutexLock lock(mutex_);
  Runs taken;
  if (pressure == Pressure::kLow || spilled_page_bytes_ < sizes.merge / 2) return taken;
  for (int64_t bytes = 0; runs_.size() > known_on_disk_ && bytes < sizes.task;) {
    if (runs_.back()->spilled() != nullptr) {
      std::swap(runs_.back(), runs_[known_on_disk_++]);
      continue;
    }
    bytes += taken.emplace_back(std::move(runs_.back()))->bytes();
    runs_.pop_back();
  }
  if (taken.size() == 1) runs_.push_back(std::exchange(taken, {})[0]);
  return taken;
}

Result<Page> Spine::Sort(const Chunk& rows, std::span<Placement> placements) const {
  arrow::MemoryPool* pool = work_->pool();
  SortByKey(Strings(*rows[0]), placements, pool);
  Picks picks(pool);
  picks.RequireCopy();
  picks.Reserve(placements.size());
  for (const Placement& placement : placements) picks.Add(0, placement.row);
  Page page;
  ARROW_ASSIGN_OR_RAISE(page.rows, Gather(std::array{&rows}, picks, work_->executor(), pool));
  ARROW_ASSIGN_OR_RAISE(page.row_bytes, RowBytes(page.rows, pool));
  ARROW_ASSIGN_OR_RAISE(auto shards, arrow::AllocateBuffer(page.size() * sizeof(uint32_t), pool));
  std::ranges::transform(placements, shards->mutable_data_as<uint32_t>(), &Placement::shard);
  page.shards =
      arrow::ArrayData::Make(arrow::uint32(), page.size(), {nullptr, std::move(shards)}, 0);
  return page;
}

void Spine::Count(const Page& page) {
  const std::span<const uint32_t> shards = page.Shards();
  const std::span<const uint32_t> sizes = page.RowSizes();
  const MutexLock lock(mutex_);
  for (size_t row = 0; row < shards.size();) {
    const uint32_t shard = shards[row];
    Totals totals = totals_[shard];
    for (; row < shards.size() && shards[row] == shard; ++row) {
      ++totals.rows;
      totals.bytes += sizes[row];
      totals.largest_row_bytes = std::max<int64_t>(totals.largest_row_bytes, sizes[row]);
    }
    totals_[shard] = totals;
  }
}

Status Spine::Seal(int at_once) {
  while (true) {
    std::vector<Runs> merges = TakeMerges(at_once);
    if (merges.empty()) return Status::OK();
    ARROW_RETURN_NOT_OK(work_->executor().ParallelFor(merges.size(), at_once, [&](size_t i) {
      ARROW_ASSIGN_OR_RAISE(auto merged, MergeToDisk(work_, std::exchange(merges[i], {})));
      Add(std::move(merged));
      return Status::OK();
    }));
  }
}

std::vector<Runs> Spine::TakeMerges(int at_once) {
  constexpr int64_t kMostScatteredRuns = 8;
  const int64_t room = work_->sizes().merge;
  std::vector<std::pair<std::shared_ptr<const SpilledRun>, std::shared_ptr<const Run>>> on_disk;
  int64_t excess = -room;
  int64_t scattered = 0;
  const MutexLock lock(mutex_);
  known_on_disk_ = 0;
  for (auto& run : std::exchange(runs_, {})) {
    auto spilled = run->spilled();
    if (spilled == nullptr) {
      runs_.push_back(std::move(run));
      continue;
    }
    excess += spilled->largest_page_bytes();
    scattered += spilled->is_scattered() ? 1 : 0;
    on_disk.emplace_back(std::move(spilled), std::move(run));
  }
  // The smallest go first, and no more of them than it takes. A merge needs disk for its result
  // before it frees its runs, so none takes them all.
  std::ranges::sort(on_disk, {}, [](const auto& entry) { return entry.first->bytes(); });
  const auto most_runs = std::max<size_t>(on_disk.size() / std::max(at_once, 4), 2);
  std::vector<Runs> merges;
  int64_t held = 0;
  for (auto& [spilled, run] : on_disk) {
    const int64_t page = spilled->largest_page_bytes();
    if (excess <= 0 && (scattered <= kMostScatteredRuns || !spilled->is_scattered())) {
      runs_.push_back(std::move(run));
      continue;
    }
    if (merges.empty() || merges.back().size() >= most_runs ||
        (merges.back().size() >= 2 && held + page > room)) {
      merges.emplace_back();
      held = 0;
    } else {
      excess -= page;
    }
    merges.back().push_back(std::move(run));
    held += page;
  }
  if (!merges.empty() && merges.back().size() == 1) {
    runs_.push_back(std::move(merges.back()[0]));
    merges.pop_back();
  }
  return merges;
}

Status Spine::InsertWhole(const Chunk& rows, int64_t arrival) {
  auto placements = MakePoolVector<Placement>(work_->pool(), RowCount(rows));
  for (uint32_t row = 0; row < placements.size(); ++row) placements[row] = {0, row};
  return Insert(rows, placements, arrival);
}

Status Spine::InsertAll(ChunkStream& rows) {
  int64_t arrival = 0;
  ARROW_RETURN_NOT_OK(
      ForEachChunk(rows, [&](const Chunk& chunk) { return InsertWhole(chunk, arrival++); }));
  return Seal();
}

Status Spine::MoveInto(Spine& other, const Change& change) {
  MutexLock lock(mutex_);
  Runs runs = std::exchange(runs_, {});
  lock.unlock();
  for (; !runs.empty(); runs.pop_back()) {
    if (const auto spilled = runs.back()->spilled(); spilled && spilled->is_merged()) {
      ARROW_RETURN_NOT_OK(other.InsertMerged(*spilled, change));
      continue;
    }
    std::vector<PagePtr> pages;
    std::vector<const Chunk*> sources;
    Picks picks(work_->pool());
    auto placements = MakePoolVector<Placement>(work_->pool());
    while (true) {
      ARROW_ASSIGN_OR_RAISE(const auto at, runs.back()->Seek(picks.rows(), {0, UINT32_MAX}));
      if (!at) break;
      const Page& page = *pages.emplace_back(at->page);
      picks.Add(sources.size(), at->row, page.size() - at->row);
      sources.push_back(&page.rows);
      for (const uint32_t shard : page.Shards().subspan(at->row)) {
        placements.push_back({shard, static_cast<uint32_t>(placements.size())});
      }
    }
    const int64_t arrival = pages.front()->ArrivalOf(0);
    ARROW_ASSIGN_OR_RAISE(Chunk rows, Gather(sources, picks, work_->executor(), work_->pool()));
    pages.clear();
    ARROW_ASSIGN_OR_RAISE(rows, change(rows));
    ARROW_RETURN_NOT_OK(other.Insert(rows, placements, arrival));
  }
  return Status::OK();
}

Status Spine::InsertMerged(const SpilledRun& run, const Change& change) {
  auto changed = std::make_shared<SpilledRun>(work_);
  for (int64_t row = 0; row < run.rows();) {
    ARROW_ASSIGN_OR_RAISE(const auto loaded, run.Load(row));
    Page page = *loaded.first;
    ARROW_ASSIGN_OR_RAISE(page.rows, change(page.rows));
    ARROW_ASSIGN_OR_RAISE(page.row_bytes, RowBytes(page.rows, work_->pool()));
    Count(page);
    ARROW_RETURN_NOT_OK(changed->Append(page));
    row += page.size();
  }
  Add(std::make_shared<Run>(work_, std::move(changed)));
  return Status::OK();
}

Spine::Totals Spine::TotalsOf(uint32_t shard) const {
  const MutexLock lock(mutex_);
  const auto found = totals_.find(shard);
  return found == totals_.end() ? Totals() : found->second;
}

std::unique_ptr<ChunkStream> Spine::Scan(uint32_t shard, int64_t chunk_bytes) const {
  const MutexLock lock(mutex_);
  if (!totals_.contains(shard)) return std::make_unique<EmptyStream>();
  return MergeShard(work_, runs_, shard, supersedes_, chunk_bytes);
}

std::unique_ptr<ChunkStream> Spine::ScanAll(uint32_t shard, int64_t chunk_bytes) const {
  const MutexLock lock(mutex_);
  if (!totals_.contains(shard)) return std::make_unique<EmptyStream>();
  return MergeShard(work_, runs_, shard, nullptr, chunk_bytes);
}

Result<bool> Spine::RepeatsKey(uint32_t shard) const {
  MutexLock lock(mutex_);
  RunTournament rows(runs_, {shard, shard});
  lock.unlock();
  return Guarded([&]() -> Result<bool> {
    std::string held;
    for (;; rows.Pause()) {
      ARROW_RETURN_NOT_OK(CheckNotStopped());
      ARROW_RETURN_NOT_OK(rows.Resume());
      if (!rows.HasRow()) return false;
      for (int64_t bytes = 0; bytes < work_->sizes().run;) {
        const RunTournament::Cursor& row = rows.winner();
        bytes += row.row_bytes[row.at.row] + kRowOverheadBytes;
        const uint64_t prefix = rows.winner_prefix();
        const bool ends_page = rows.EndsPage();
        const std::string_view key =
            ends_page ? std::string_view(held.assign(row.Key())) : row.Key();
        rows.Pop();
        if (!rows.HasRow()) return false;
        if ((ends_page || rows.winner_prefix() == prefix) && rows.winner().Key() == key)
          return true;
      }
    }
  });
}

}  // namespace weir::spine
