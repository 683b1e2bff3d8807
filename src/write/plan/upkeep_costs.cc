#include "write/plan/upkeep_costs.h"

#include <algorithm>
#include <cmath>

namespace weir::write {
namespace {

// What one read pays for a log: to list it, to open it, and for each of its bytes.
constexpr double kCostToList = 1 * kKiB;
constexpr double kCostToOpen = 32 * kKiB;
constexpr double kCostOfLogByte = 0.5;
// What a compaction costs however small it is: its commit, and the clean that follows.
constexpr double kCostToCompact = 1 * kMiB;
// Other engines open every log, also those that a later one has taken in.
constexpr double kMostLogs = 200;
// What one more file group is taken to cost over its life.
constexpr double kCostOfGroup = 16 * kMiB;

}  // namespace

double CompactionUrgency(const scan::FileSlice& slice, int table_version) {
  const std::vector<scan::DataFile> unmerged = slice.LogsToRead(table_version);
  double paid = 0;
  double to_rewrite = kCostToCompact + (slice.base ? static_cast<double>(slice.base->size) : 0);
  auto next = unmerged.begin();
  for (size_t i = 0; i < slice.logs.size(); ++i) {
    const hudi::DataFileName& name = slice.logs[i].name;
    double cost = kCostToList;
    if (next != unmerged.end() && next->name.log_version == name.log_version &&
        next->name.instant == name.instant) {
      cost += kCostToOpen + (kCostOfLogByte * static_cast<double>(next->size));
      to_rewrite += static_cast<double>((next++)->size);
    }
    paid += cost * static_cast<double>(slice.logs.size() - i);
  }
  return std::max(paid / to_rewrite, static_cast<double>(slice.logs.size()) / kMostLogs);
}

int64_t LogTier::taken_bytes() const {
  int64_t bytes = 0;
  for (const scan::DataFile& log : taken_in) bytes += log.size;
  return bytes;
}

// As in counting, where so many of one digit carry into the next.
LogTier ChooseLogTier(const scan::FileSlice& slice, int table_version, int64_t most_bytes) {
  constexpr int64_t kLogsPerTier = 4;
  const std::vector<scan::DataFile> logs = slice.LogsToRead(table_version);
  LogTier chosen;
  for (auto first = logs.end(); chosen.tier < hudi::kTopLogTier;) {
    const auto end = first;
    while (first != logs.begin() &&
           std::prev(first)->name.log_tier().value_or(hudi::kTopLogTier) <= chosen.tier)
      --first;
    LogTier next{chosen.tier + 1, {first, logs.end()}};
    if (end - first + 1 < kLogsPerTier || next.taken_bytes() > most_bytes) break;
    chosen = std::move(next);
  }
  return chosen;
}

// To fill a file to a size S, x bytes at a time, rewrites S / 2x bytes for each byte added. To stop
// there costs a group for each S bytes. This is the S at which their sum is least.
int64_t FillableBytes(int64_t new_bytes) {
  return std::llround(std::sqrt(2 * kCostOfGroup * static_cast<double>(new_bytes)));
}

std::vector<scan::FileSlice> GroupsToMerge(std::span<const scan::FileSlice> slices,
                                           const Tuning& tuning) {
  constexpr size_t kLeastGroups = 8;
  constexpr int64_t kMostBytes = 64 * kMiB;
  const int64_t small = std::min(8 * kMiB, tuning.target_file_bytes / 16);
  std::vector<const scan::FileSlice*> by_size;
  for (const scan::FileSlice& slice : slices) {
    if (slice.bytes() < small && !slice.compaction_pending) by_size.push_back(&slice);
  }
  std::ranges::sort(by_size, {}, &scan::FileSlice::bytes);
  // A row is rewritten only into a group four times as large as its own, and so only a few times.
  size_t count = 0;
  int64_t bytes = 0;
  for (size_t i = 0; i < by_size.size() && (bytes += by_size[i]->bytes()) <= kMostBytes; ++i) {
    if (i + 1 >= kLeastGroups && 4 * by_size[i]->bytes() <= bytes) count = i + 1;
  }
  std::vector<scan::FileSlice> chosen;
  chosen.reserve(count);
  for (const scan::FileSlice* slice : std::span(by_size).first(count)) chosen.push_back(*slice);
  return chosen;
}

}  // namespace weir::write
