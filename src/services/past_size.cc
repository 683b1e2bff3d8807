#include "services/past_size.h"

#include <ranges>

#include "hudi/timeline/instant_time.h"

namespace weir::services {

bool MayHaveOutgrown(const state::PastTally& tally, const Retention& retention) {
  constexpr int kListingsPerBound = 8;  // So the past may pass its bound by an eighth.
  if (!retention.past_bytes) return false;
  const int64_t most = retention.MostPastBytes(tally.table_bytes);
  // Any file that was written may have superseded as much, or have been superseded itself.
  const int64_t past = tally.past_bytes + tally.written_bytes - tally.cleaned_bytes;
  if (past > most && (tally.past_bytes > most || tally.written_bytes >= most / kListingsPerBound))
    return true;
  // Deletes and overwrites can turn the table into past without writing much.
  return tally.table_bytes + past > *retention.past_bytes &&
         2 * tally.superseded_slices > tally.file_groups;
}

std::string OutgrownBefore(const Garbage::Kept& kept, const Retention& retention) {
  int64_t room = retention.MostPastBytes(kept.table_bytes);
  std::string first_kept = hudi::kAfterAllInstants;
  for (const auto& [instant, bytes] : kept.past_bytes | std::views::reverse) {
    room -= bytes;
    if (room < 0) return first_kept;
    first_kept = instant;
  }
  return "";
}

void NoteClean(const hudi::Timeline& timeline, const Garbage& garbage,
               const std::optional<std::set<std::string>>& partitions, state::PastTally& tally) {
  const Garbage::Kept& kept = garbage.kept;
  if (partitions) {
    for (const std::string& partition : *partitions) tally.partitions.erase(partition);
    tally.cleaned_bytes += garbage.bytes;
  } else {
    tally = {.table_bytes = kept.table_bytes,
             .file_groups = kept.file_groups,
             .covered = state::Coverage::Of(timeline),
             .is_whole = true};
    for (const auto& [instant, bytes] : kept.past_bytes) tally.past_bytes += bytes;
  }
  tally.partitions.insert(kept.first_superseding.begin(), kept.first_superseding.end());
  tally.savepoints.insert(garbage.savepoints_in_the_way.begin(),
                          garbage.savepoints_in_the_way.end());
}

bool HasLostSavepoint(const state::PastTally& tally, const hudi::Timeline& timeline) {
  const std::vector<hudi::Instant> savepoints = timeline.Savepoints();
  return std::ranges::any_of(tally.savepoints, [&](const std::string& time) {
    return std::ranges::count(savepoints, time, &hudi::Instant::time) == 0;
  });
}

}  // namespace weir::services
