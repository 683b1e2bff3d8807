#include "services/due_groups.h"

#include <algorithm>

#include "hudi/timeline/instant_time.h"
#include "scan/committed_files.h"

namespace weir::services {
namespace {

// Each log that a write adds earns a share of a compaction, and so does each byte. Both are more
// than they come to cost, so that the compactions keep up.
constexpr int64_t kLogsPerCompaction = 50;
constexpr int64_t kBytesPerByteWritten = 8;
constexpr int64_t kFreeRewriteBytes = 8 * kMiB;
constexpr size_t kWritesToRewriteAll = 5;

void AddCostliest(const txn::OwnCommit& commit, size_t most_groups,
                  std::set<hudi::FileGroupId>& due) {
  std::vector<hudi::WriteStat> logs;
  std::ranges::copy_if(commit.urgent, std::back_inserter(logs), &hudi::WriteStat::is_log);
  std::ranges::sort(logs, std::greater(), &hudi::WriteStat::urgency);
  int64_t allowance = std::max(kFreeRewriteBytes, kBytesPerByteWritten * commit.bytes);
  for (const hudi::WriteStat& log : logs) {
    if (due.contains(log.group)) continue;
    allowance -= log.slice_bytes;
    if (allowance < 0 && due.size() >= most_groups) break;
    due.insert(log.group);
  }
}

// Some that are nearly as old go too, so that groups which got their logs together spread out.
Status AddOldest(const txn::Job& job, size_t most_groups, std::set<hudi::FileGroupId>& due) {
  const std::optional<int>& chosen_age = job.options().services.compact_after_seconds;
  const std::chrono::milliseconds most_age =
      std::chrono::seconds(chosen_age.value_or(ServicePolicy::kSyncedCompactionSeconds));
  ARROW_ASSIGN_OR_RAISE(const scan::Snapshot snapshot, job.Load());
  ARROW_ASSIGN_OR_RAISE(scan::LogAges ages, scan::AgesOfLogs(job.context(), snapshot));
  const auto time_before = [&](std::chrono::milliseconds age) {
    return hudi::FormatInstantTime(job.context().clock->Now() - age, snapshot.timeline.zone());
  };
  const std::string too_old = time_before(most_age);
  const std::string nearly = time_before(most_age * 3 / 4);
  // A table that is written rarely would otherwise be rewritten each time, with nobody's consent.
  const size_t most_old = chosen_age ? SIZE_MAX : (ages.groups / kWritesToRewriteAll) + 1;
  std::ranges::sort(ages.oldest);
  for (const auto& [instant, group] : ages.oldest) {
    if (instant > nearly || due.size() >= (instant <= too_old ? most_old : most_groups)) break;
    if (!snapshot.IsReplaced(group) && !snapshot.pending_compactions.contains(group))
      due.insert(group);
  }
  return Status::OK();
}

}  // namespace

Result<std::set<hudi::FileGroupId>> GroupsDueForCompaction(const txn::Job& job,
                                                           const AfterWrite& write) {
  const ServicePolicy& policy = job.options().services;
  const size_t most_groups = 1 + (write.commit.logs / kLogsPerCompaction);
  std::set<hudi::FileGroupId> due;
  if (!policy.compact_after_commits) AddCostliest(write.commit, most_groups, due);
  if (policy.compact_after_seconds || write.is_synced)
    ARROW_RETURN_NOT_OK(AddOldest(job, most_groups, due));
  return due;
}

}  // namespace weir::services
