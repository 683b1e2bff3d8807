#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hudi/timeline/commit_metadata.h"

namespace weir::state {

// A data file, as the commit that wrote it has it.
struct CommittedFile {
  hudi::DataFileName name;
  int64_t bytes = 0;
  // Of the commit.
  std::string instant;
  std::string completion_time;
  bool is_empty = false;  // A base file without rows.

  // Empty unless the stat is of a data file within the table, which is in FolderOf(stat.path).
  static std::optional<CommittedFile> Of(const hudi::Instant& commit, const hudi::WriteStat& stat);

  // Whether a base file of its group with that instant has taken over its rows.
  bool IsSupersededBy(const std::string& base_instant, int table_version) const;

  // Keeps `group` to the files of its latest slice, in whichever order they come.
  void AddTo(std::vector<CommittedFile>& group, int table_version) const;
};

}  // namespace weir::state
