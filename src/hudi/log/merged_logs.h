#pragma once

#include <algorithm>
#include <ranges>
#include <span>
#include <vector>

#include "hudi/file_names.h"

// A log with a tier also holds the winning records of those just before it that have a lower one.
// So a reader may skip those. One that does not know this applies some records twice, to no effect.
// They stay until their slice is cleaned, since such a reader may have listed them.
namespace weir::hudi {

constexpr int kTopLogTier = 8;

// Those of a slice's logs, given in order, that no later one has taken in. A File has a `name`.
// None may be one that an undo has emptied, since that keeps its name.
template <typename File>
std::vector<File> UnmergedLogs(std::span<const File> logs, int table_version) {
  // On version 6, Hudi takes a log back by a block in a later one, which no name shows.
  const auto may_undo = [&](const File& log) { return log.name.Writer(table_version).empty(); };
  const auto sure = std::ranges::find_if(logs | std::views::reverse, may_undo).base();
  std::vector<const File*> kept;
  for (auto log = logs.begin(); log != logs.end(); ++log) {
    const int tier = log >= sure ? log->name.log_tier().value_or(0) : 0;
    while (tier > 0 && !kept.empty() && kept.back()->name.log_tier().value_or(tier) < tier)
      kept.pop_back();
    kept.push_back(&*log);
  }
  std::vector<File> unmerged;
  unmerged.reserve(kept.size());
  for (const File* log : kept) unmerged.push_back(*log);
  return unmerged;
}

}  // namespace weir::hudi
