#pragma once

#include "hudi/keys/partition_values.h"
#include "scan/snapshot.h"
#include "sql/prune/bounds.h"
#include "storage/tree_walk.h"

namespace weir::scan {

// Tests a filter on partition paths, whole or partial. What it cannot be sure of, it admits. The
// arguments must outlive it. Thread-safe.
class PartitionFilter {
 public:
  PartitionFilter(const Snapshot& snapshot, const sql::Predicate& filter);

  // Whether a row of the partition may pass.
  bool Admits(const std::string& partition) const;

  // How to find the admitted partitions at or below the folder.
  TreeGuide::Step Decide(const std::string& folder) const;

 private:
  // A partition column whose folders spell its values, or are named after their times.
  struct Level {
    std::shared_ptr<arrow::DataType> type;
    const hudi::TimeRanges* times = nullptr;
    // The only folders that the filter allows, if they are few.
    std::optional<std::vector<std::string>> folders;
  };

  std::optional<std::vector<std::string>> FixedFolders(size_t column, const Level& level) const;
  std::vector<hudi::PathReading> Read(const std::string& path) const;
  bool HasTimesInPlace(const hudi::PathReading& reading) const;
  bool IsSpelledAsExpected(const std::string& partition) const;
  bool MayHold(const hudi::PathReading& reading, const std::string& path, bool is_whole) const;

  const hudi::TableConfig& config_;
  const sql::Predicate& filter_;
  std::vector<Level> levels_;
  std::vector<bool> may_hold_slash_;
  size_t levels_tested_ = 0;  // The filter mentions no deeper level.
  bool tests_path_ = false;
};

}  // namespace weir::scan
