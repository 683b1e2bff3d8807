#pragma once

#include "write/write_plan.h"

namespace weir {

// The working memory that a task should be granted. It exceeds an ordinary task's for a large log
// block, very many columns or very large rows, and then fewer tasks run at once.
int64_t TaskBytes(const WriteTask& task, const Snapshot& snapshot, const WorkSizes& sizes,
                  int64_t log_block_cap);

}  // namespace weir
