#include "spine/run.h"

#include <algorithm>

namespace weir::spine {

Result<std::shared_ptr<Run>> Run::Insert(const std::shared_ptr<Workspace>& work, Page rows) {
  WEIR_ASSERT(rows.IsWellFormed());
  MemoryBudget& budget = work->budget();
  const int64_t bytes = BufferBytes(rows.rows);
  const int64_t header_bytes = HeaderBytes(rows.rows) + kKiB;
  auto run = std::make_shared<Run>(work);
  ARROW_RETURN_NOT_OK(run->headers_.Resize(header_bytes));
  run->resident_bytes_ = bytes + header_bytes + BufferBytes({rows.row_bytes, rows.shards});
  run->largest_row_bytes_ = std::ranges::max(rows.RowSizes());
  {
    const MutexLock lock(run->mutex_);
    run->resident_ = std::make_shared<const Page>(std::move(rows));
  }

  const Pressure pressure = budget.pressure();
  if (pressure >= Pressure::kHigh ||
      (pressure == Pressure::kModerate && bytes >= kMinStorageBytes)) {
    ARROW_RETURN_NOT_OK(run->Spill());
  } else {
    budget.AddResident(run, run->resident_bytes_);
  }
  // At the critical level the inserting thread takes no more input until it has made room.
  if (pressure == Pressure::kCritical) ARROW_RETURN_NOT_OK(budget.Relieve());
  return run;
}

Result<std::optional<Run::Position>> Run::Seek(int64_t row, ShardRange shards) const {
  Position found;
  std::shared_ptr<const SpilledRun> spilled;
  {
    const MutexLock lock(mutex_);
    found = {.page = resident_, .is_resident = resident_ != nullptr};
    spilled = spilled_;
  }
  if (stored_ != nullptr) {
    if (row >= stored_->extent().rows) return std::nullopt;
    ARROW_ASSIGN_OR_RAISE(std::tie(found.page, found.first_row), stored_->Load(row));
  } else if (spilled != nullptr) {
    const std::optional<int64_t> start = spilled->Find(row, shards.first, shards.last);
    if (!start) return std::nullopt;
    ARROW_ASSIGN_OR_RAISE(std::tie(found.page, found.first_row), spilled->Load(*start));
  }
  const std::span<const uint32_t> all = found.page->Shards();
  const auto at = std::lower_bound(all.begin() + std::max<int64_t>(row - found.first_row, 0),
                                   all.end(), shards.first);
  if (at == all.end() || *at > shards.last) return std::nullopt;
  found.row = at - all.begin();
  return found;
}

std::shared_ptr<const SpilledRun> Run::spilled() const {
  const MutexLock lock(mutex_);
  return spilled_;
}

int64_t Run::bytes() const {
  if (stored_ != nullptr) return stored_->extent().bytes;
  return resident_bytes_ > 0 ? resident_bytes_ : spilled()->bytes();
}

int64_t Run::scan_bytes() const {
  const std::shared_ptr<const SpilledRun> on_disk = spilled();
  return on_disk != nullptr ? on_disk->largest_page_bytes() : largest_row_bytes_;
}

// Only one thread calls this, and only it resets `resident_`, so the page outlasts the write.
Status Run::Spill() {
  auto spilled = std::make_shared<SpilledRun>(work_);
  const MutexLock lock(mutex_);
  WEIR_ASSERT(resident_ != nullptr && spilled_ == nullptr);
  const Page& page = *resident_;
  ARROW_RETURN_NOT_OK(Unlocked(mutex_, [&] { return spilled->Append(page); }));
  spilled_ = std::move(spilled);
  resident_ = nullptr;
  return headers_.Resize(kKiB);
}

}  // namespace weir::spine
