#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "format/commit_metadata.h"

namespace weir {

// Other processes, which do the tasks of a commit in parts. All run the same release of Weir.
struct Crew {
  int parts = 1;
  // Has the order's "step" done, and returns the reports:
  //   place:   PlaceRows on each piece of the input, whose rows are kept by part
  //   write:   WritePart on the rows of each part that has any
  //   compact: CompactPart for each of the order's "parts"
  // A task may be run again, and its earlier run may still be going on.
  std::function<Result<std::vector<nlohmann::json>>(const nlohmann::json& order)> run;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FileGroupId, partition, file_id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WriteStat, group, path, previous_commit, bytes, rows, inserts,
                                   updates, deletes, log_version, base_file, log_files)

}  // namespace weir
