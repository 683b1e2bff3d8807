#pragma once

#include <condition_variable>
#include <thread>

#include "base/mutex.h"
#include "spine/weighted/cursors.h"

namespace weir::spine {

// Keys with weights that add up, as a set of weighted runs. What is added becomes a run under the
// same rule as in a Spine, and runs of about one size are merged in the background. For one thread.
class WeightedSpine {
 public:
  enum class Life : uint8_t {
    kBrief,    // It is read once or twice, so only runs that pressure has put on disk are merged.
    kLasting,  // All are merged, and large results go to disk.
  };

  static constexpr size_t kRunsPerMerge = 8;
  static constexpr size_t kMostWaitingRuns = 64;

  // With one thread in the workspace, merges are made by the caller.
  WeightedSpine(std::shared_ptr<Workspace> work, Life life)
      : work_(std::move(work)), life_(life), unsorted_(work_->pool()) {}
  ~WeightedSpine();

  // The key is the two parts, run together. It waits while merging is too far behind, and throws
  // what fails.
  void Add(std::string_view key, int64_t weight) { Add(key, {}, weight); }
  void Add(std::string_view key, std::string_view rest, int64_t weight) {
    unsorted_.Add(key, rest, weight);
    if (unsorted_.bytes() >= work_->sizes().run) OrThrow(Flush());
  }

  // Waits for the merges that are due, and hands over all that has been added, in few enough runs
  // that a scan can hold a page of each.
  Result<Runs> Finish();

  // The most runs that have waited for a merge at once.
  size_t most_waiting() const { return most_waiting_; }

 private:
  Status Flush();
  Runs TakeDueMerge() REQUIRES(mutex_);
  size_t CountWaiting() const REQUIRES(mutex_);
  void MergeWhileDue() REQUIRES(mutex_);  // Unlocks while it merges.
  // Runs with huge rows wait for Finish, when whatever feeds the spine has given its memory back.
  bool IsMergeable(const Run& run) const {
    return (life_ == Life::kLasting || run.spilled() != nullptr) &&
           run.scan_bytes() <= ScanRoom() / static_cast<int64_t>(kRunsPerMerge);
  }
  // For the pages that one scan or merge holds.
  int64_t ScanRoom() const {
    return std::max(work_->sizes().merge, work_->budget().workable_bytes() / 8);
  }
  Result<Runs> MergeToFitScan(Runs runs) const;
  // Null if all rows cancel.
  Result<std::shared_ptr<const Run>> Merge(const Runs& runs) const;

  std::shared_ptr<Workspace> work_;
  Life life_;
  WeightedPageBuilder unsorted_;
  size_t most_waiting_ = 0;

  Mutex mutex_;
  std::condition_variable changed_;
  Runs runs_ GUARDED_BY(mutex_);  // Not those that are being merged.
  Status failure_ GUARDED_BY(mutex_);
  bool is_merging_ GUARDED_BY(mutex_) = false;
  std::atomic<bool> is_stopping_ = false;
  std::thread merger_;
};

// Runs of one tier are within a factor of `ratio` in size. The lowest tier, 0, has the small ones.
int TierOf(int64_t bytes, int64_t ratio);

}  // namespace weir::spine
