#include "write/commit_size.h"

#include "base/hash.h"
#include "base/text.h"

namespace weir::write {
namespace {

// Whoever reads a record sets aside ten times its bytes, beside those themselves.
constexpr int64_t kGrowthOfRecord = 11;

// An entry has the partition three times.
int64_t BytesForPath(std::string_view partition) {
  return 3 * kGrowthOfRecord * std::ssize(partition);
}

}  // namespace

int64_t CommittedFileBytes(std::string_view partition, size_t earlier_logs) {
  constexpr int64_t kWhileWritten = 5600;  // With its task, its slice and its statistics.
  constexpr int64_t kEntryBytes = 340;
  constexpr int64_t kLogNameBytes = 85;
  const int64_t entry = kEntryBytes + (kLogNameBytes * static_cast<int64_t>(earlier_logs));
  return std::max(kWhileWritten, kGrowthOfRecord * entry) + BytesForPath(partition);
}

Status DestinationCounter::Add(const Destination& destination) {
  if (!hashes_.insert(Hash64(destination.partition) + destination.bucket.value_or(0)).second)
    return Status::OK();
  bytes_ += CommittedFileBytes(destination.partition);
  if (bytes_ <= budget_.workable_bytes()) return Status::OK();
  const std::string places = config_.buckets ? "buckets" : "partitions";
  return Status::OutOfMemory(
      "the input goes to at least ", hashes_.size(), " ", places,
      config_.partition.empty() ? "" : " by ", Join(config_.partition, ", "),
      ", but one commit cannot list a file for each within the memory budget of ",
      ByteSize(budget_.limit_bytes()), "; give the table fewer ", places,
      ", write fewer of them at once, or raise ", Option("memory"));
}

Status CheckCommitFits(const MemoryBudget& budget, const hudi::TableConfig& config,
                       const WritePlan& plan) {
  constexpr int64_t kReplacedGroupBytes = kKiB;
  int64_t bytes = 0;
  size_t groups = plan.replaced.size();
  bool has_logs = false;
  for (const hudi::FileGroupId& group : plan.replaced)
    bytes += kReplacedGroupBytes + (kGrowthOfRecord * std::ssize(group.partition));
  for (const WriteTask& task : plan.tasks) {
    if (task.groups.empty()) bytes += CommittedFileBytes(task.destination.partition);
    groups += std::max<size_t>(task.groups.size(), 1);
    for (const GroupChanges& group : task.groups) {
      bytes += CommittedFileBytes(task.destination.partition,
                                  group.slice.LogsToRead(config.version).size());
      has_logs |= config.merge_on_read() && !group.slice.logs.empty();
    }
  }
  if (bytes <= budget.workable_bytes()) return Status::OK();
  return Status::OutOfMemory("the write would change ", groups,
                             " file groups, but one commit cannot list them within the memory "
                             "budget of ",
                             ByteSize(budget.limit_bytes()), "; ",
                             has_logs ? "run " + CallTo("compact") + " first, " : "",
                             "change fewer at once, or raise ", Option("memory"));
}

}  // namespace weir::write
