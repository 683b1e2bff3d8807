#include "spine/run_tiers.h"

#include <algorithm>

#include "spine/weighted_spine.h"

namespace weir {

Runs TakeDueRuns(Runs& stored, int64_t bytes) {
  constexpr size_t kStoredRunsPerTier = 4;
  std::ranges::sort(stored, std::greater(), &Run::bytes);
  int64_t beside_largest = bytes;
  for (size_t i = 1; i < stored.size(); ++i) beside_largest += stored[i]->bytes();
  // Rows that cancel, or are due to be dropped, take room until they are merged.
  if (!stored.empty() && beside_largest >= stored[0]->bytes()) return std::exchange(stored, {});
  Runs due;
  while (true) {
    const int tier = TierOf(bytes, kStoredRunsPerTier);
    const auto first = std::ranges::find_if(
        stored, [&](const auto& run) { return TierOf(run->bytes(), kStoredRunsPerTier) <= tier; });
    if (stored.end() - first < static_cast<int64_t>(tier == 0 ? 1 : kStoredRunsPerTier - 1))
      return due;
    for (auto run = first; run != stored.end(); ++run) bytes += due.emplace_back(*run)->bytes();
    stored.erase(first, stored.end());
  }
}

int64_t SumOfBytes(const Runs& runs) {
  int64_t bytes = 0;
  for (const auto& run : runs) bytes += run->bytes();
  return bytes;
}

}  // namespace weir
