#include "services/service_parts.h"

#include <numeric>

#include "base/mutex.h"
#include "scan/lost_files.h"
#include "scan/table_listing.h"
#include "write/commit_size.h"

namespace weir::services {
namespace {

int64_t BytesInPart(const scan::FileSlice& slice) {
  return write::CommittedFileBytes(slice.group.partition, slice.logs.size());
}

// Keeps the first slices that fit, and at least one, in whatever order they come.
class FirstSlices {
 public:
  FirstSlices(int64_t most_bytes, std::optional<hudi::FileGroupId> end)
      : most_bytes_(most_bytes), end_(std::move(end)) {}

  void Add(scan::FileSlice slice) {
    if (end_ && slice.group >= *end_) return;
    bytes_ += BytesInPart(slice);
    hudi::FileGroupId group = slice.group;
    slices_.emplace(std::move(group), std::move(slice));
    while (bytes_ > most_bytes_ && slices_.size() > 1) {
      hudi::FileGroupId cut = slices_.rbegin()->first;
      if (cut.partition != slices_.begin()->first.partition) cut.file_id.clear();
      for (auto at = slices_.lower_bound(cut); at != slices_.end(); at = slices_.erase(at))
        bytes_ -= BytesInPart(at->second);
      end_ = std::move(cut);
    }
  }

  // All that were added before this group are kept, and no others.
  const std::optional<hudi::FileGroupId>& end() const { return end_; }

  std::vector<scan::FileSlice> Finish() {
    std::vector<scan::FileSlice> sorted;
    sorted.reserve(slices_.size());
    for (auto& [group, slice] : slices_) sorted.push_back(std::move(slice));
    return sorted;
  }

 private:
  int64_t most_bytes_;
  std::optional<hudi::FileGroupId> end_;
  std::map<hudi::FileGroupId, scan::FileSlice> slices_;
  int64_t bytes_ = 0;
};

}  // namespace

// The rest is for the tasks, and for reading the commits of the largest writes.
int64_t BytesOfPart(const MemoryBudget& budget) { return budget.workable_bytes() / 3; }

Status ForEachSlice(const Context& context, const scan::Snapshot& snapshot,
                    const std::function<void(const scan::FileSlice&)>& visit) {
  Mutex mutex;
  return scan::ForEachPartition(context, snapshot, [&](const scan::GroupFiles& groups) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<scan::FileSlice> slices,
                          scan::SlicesOf(context, snapshot, groups));
    const MutexLock lock(mutex);
    std::ranges::for_each(slices, visit);
    return Status::OK();
  });
}

Result<std::vector<scan::FileSlice>> ServiceParts::List(const scan::Snapshot& snapshot) {
  end_.reset();
  std::optional<std::set<std::string>> later;
  if (begin_) later = NextPartitions();
  FirstSlices first(BytesOfPart(*context_.budget), end_);
  Mutex mutex;
  const scan::PartitionVisitor visit = [&](const scan::GroupFiles& groups) {
    ARROW_ASSIGN_OR_RAISE(std::vector<scan::FileSlice> slices,
                          scan::SlicesOf(context_, snapshot, groups));
    if (groups.empty()) return Status::OK();
    ARROW_RETURN_NOT_OK(
        scan::CheckNoneLostIn(context_, snapshot, groups.begin()->first.partition, slices));
    std::erase_if(slices, [&](const scan::FileSlice& slice) {
      return slice.IsClaimed(snapshot) || (begin_ && slice.group < *begin_);
    });
    choose_(slices);
    if (slices.empty()) return Status::OK();
    const MutexLock lock(mutex);
    waiting_[slices[0].group.partition] =
        std::transform_reduce(slices.begin(), slices.end(), int64_t{0}, std::plus(), BytesInPart);
    for (scan::FileSlice& slice : slices) first.Add(std::move(slice));
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(
      scan::ForChosenPartitions(context_, snapshot, begin_ ? later : scope_, visit));
  end_ = first.end();
  return first.Finish();
}

bool ServiceParts::Advance() {
  if (!end_) return false;
  waiting_.erase(waiting_.begin(), waiting_.lower_bound(end_->partition));
  begin_ = end_;
  return true;
}

std::set<std::string> ServiceParts::NextPartitions() {
  std::set<std::string> partitions;
  int64_t room = BytesOfPart(*context_.budget);
  for (const auto& [partition, bytes] : waiting_) {
    if (room <= 0 && !partitions.empty()) {
      end_ = hudi::FileGroupId{partition, ""};
      break;
    }
    partitions.insert(partition);
    room -= bytes;
  }
  return partitions;
}

}  // namespace weir::services
