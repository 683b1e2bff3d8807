#pragma once

#include "config/options.h"
#include "scan/file_slices.h"

// When files cost more to keep than to rewrite. Costs are in bytes, as of a rewrite of so many. The
// future is not known, so a rewrite is made once what it would have saved so far has paid for it.
namespace weir::write {

// What the slice's logs have cost, if it was read once after each, over what its compaction would.
// That is due from 1 up.
double CompactionUrgency(const scan::FileSlice& slice, int table_version);

// What a small new log is to be in its slice; see hudi/log/merged_logs.h.
struct LogTier {
  int tier = 0;
  std::vector<scan::DataFile> taken_in;

  int64_t taken_bytes() const;
};

// It takes in no more than `most_bytes`.
LogTier ChooseLogTier(const scan::FileSlice& slice, int table_version, int64_t most_bytes);

// The size below which a file is worth rewriting to add `new_bytes` of rows, rather than start one.
int64_t FillableBytes(int64_t new_bytes);

// Those of a partition's slices that are so small and so many that they are due to become one.
std::vector<scan::FileSlice> GroupsToMerge(std::span<const scan::FileSlice> slices,
                                           const Tuning& tuning);

}  // namespace weir::write
