#include "spine/weighted/spine.h"

#include <algorithm>
#include <map>

namespace weir::spine {

int TierOf(int64_t bytes, int64_t ratio) {
  int tier = 0;
  for (int64_t limit = 64 * kKiB; bytes >= limit; limit *= ratio) ++tier;
  return tier;
}

WeightedSpine::~WeightedSpine() {
  is_stopping_ = true;
  if (merger_.joinable()) merger_.join();
}

Status WeightedSpine::Flush() {
  if (unsorted_.rows() == 0) return Status::OK();
  std::optional<Page> page = Consolidate(unsorted_.Finish(), work_->pool());
  if (!page) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<const Run> run, Run::Insert(work_, std::move(*page)));
  MutexLock lock(mutex_);
  changed_.wait(
      lock, [&]() REQUIRES(mutex_) { return !is_merging_ || CountWaiting() < kMostWaitingRuns; });
  runs_.push_back(std::move(run));
  most_waiting_ = std::max(most_waiting_, CountWaiting());
  if (is_merging_ || CountWaiting() < kRunsPerMerge) return failure_;
  if (work_->executor().threads() == 1) {
    MergeWhileDue();
    return failure_;
  }
  if (merger_.joinable()) merger_.join();
  merger_ = std::thread([this] {
    const MutexLock own(mutex_);
    MergeWhileDue();
  });
  is_merging_ = true;
  return failure_;
}

Result<Runs> WeightedSpine::Finish() {
  ARROW_RETURN_NOT_OK(Guarded([&] { return Flush(); }));
  if (merger_.joinable()) merger_.join();
  MutexLock lock(mutex_);
  WEIR_ASSERT(!is_merging_);
  MergeWhileDue();  // Pressure may have put more on disk meanwhile.
  ARROW_RETURN_NOT_OK(failure_);
  Runs runs = std::exchange(runs_, {});
  lock.unlock();
  return Guarded([&] { return MergeToFitScan(std::move(runs)); });
}

// The smallest go first, as many at a time as fit, so each row is merged only a few times.
Result<Runs> WeightedSpine::MergeToFitScan(Runs runs) const {
  struct Waiting {
    std::shared_ptr<const Run> run;
    int64_t scan_bytes;  // As it was when it was counted.
  };
  std::multimap<int64_t, Waiting> by_size;
  int64_t held = 0;
  const auto add = [&](std::shared_ptr<const Run> run) {
    const int64_t bytes = run->bytes();
    const int64_t scan_bytes = run->scan_bytes();
    held += scan_bytes;
    by_size.emplace(bytes, Waiting{std::move(run), scan_bytes});
  };
  for (auto& run : std::exchange(runs, {})) add(std::move(run));
  while (held > ScanRoom() && by_size.size() > 1) {
    Runs due;
    for (int64_t room = ScanRoom(); !by_size.empty(); by_size.erase(by_size.begin())) {
      const Waiting& next = by_size.begin()->second;
      if (due.size() >= 2 && next.scan_bytes > room) break;
      room -= next.scan_bytes;
      held -= next.scan_bytes;
      due.push_back(next.run);
    }
    ARROW_ASSIGN_OR_RAISE(auto merged, Merge(std::exchange(due, {})));
    if (merged != nullptr) add(std::move(merged));
  }
  for (auto& [bytes, waiting] : by_size) runs.push_back(std::move(waiting.run));
  return runs;
}

size_t WeightedSpine::CountWaiting() const {
  return std::ranges::count_if(runs_, [&](const auto& run) { return IsMergeable(*run); });
}

Runs WeightedSpine::TakeDueMerge() {
  std::map<int, Runs> tiers;
  for (const auto& run : runs_) {
    if (IsMergeable(*run)) tiers[TierOf(run->bytes(), kRunsPerMerge)].push_back(run);
  }
  for (auto& [tier, due] : tiers) {
    if (due.size() < kRunsPerMerge) continue;
    size_t count = 0;
    for (int64_t room = ScanRoom(); count < std::min(due.size(), kMostWaitingRuns); ++count) {
      room -= due[count]->scan_bytes();
      if (room < 0 && count >= kRunsPerMerge) break;
    }
    due.resize(count);
    std::erase_if(runs_, [&](const auto& run) { return std::ranges::count(due, run) > 0; });
    return std::move(due);
  }
  return {};
}

void WeightedSpine::MergeWhileDue() {
  while (failure_.ok()) {
    Runs due = TakeDueMerge();
    if (due.empty()) break;
    changed_.notify_all();
    const auto merge = [&] { return Merge(std::exchange(due, {})); };
    const auto merged = Unlocked(mutex_, [&] { return Guarded(merge); });
    failure_ = merged.status();
    if (merged.ok() && *merged != nullptr) runs_.push_back(*merged);
  }
  is_merging_ = false;
  changed_.notify_all();
}

Result<std::shared_ptr<const Run>> WeightedSpine::Merge(const Runs& runs) const {
  const bool goes_to_disk = SumOfBytes(runs) >= std::min(kMinStorageBytes, work_->sizes().run) ||
                            work_->budget().pressure() > Pressure::kLow;
  const auto spilled = std::make_shared<SpilledRun>(work_);
  WeightedScan rows(runs);
  WeightedPageBuilder page(work_->pool());
  while (rows.Next()) {
    page.Add(rows.key(), rows.weight());
    if (!goes_to_disk || page.bytes() < work_->sizes().chunk) continue;
    if (is_stopping_) return Status::Cancelled("the merge is no longer needed");
    rows.Pause();
    ARROW_RETURN_NOT_OK(spilled->Append(page.Finish()));
  }
  if (page.rows() > 0 && !goes_to_disk) return Run::Insert(work_, page.Finish());
  if (page.rows() > 0) ARROW_RETURN_NOT_OK(spilled->Append(page.Finish()));
  return spilled->bytes() > 0 ? std::make_shared<const Run>(work_, spilled) : nullptr;
}

}  // namespace weir::spine
