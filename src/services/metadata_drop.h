#pragma once

#include "write/job.h"

namespace weir {

// Removes Hudi's metadata table or, with `keeps_files`, its other partitions. Returns the names of
// those that were listed. It also finishes a drop that was killed.
Result<std::vector<std::string>> DropMetadata(Job& job, bool keeps_files, bool dry_run);

}  // namespace weir
