#pragma once

#include "write/write_plan.h"

namespace weir {

using SlicesByPartition = std::map<std::string, std::vector<FileSlice>>;

// The tasks for rows that have their destinations, each of which has an entry in `slices`. Of the
// footprint it sets the groups. Rows that are late for what is `remembered` are left out.
Result<WritePlan> PlanTasks(const Context& context, const Snapshot& snapshot, const Tuning& tuning,
                            Operation operation, bool is_partial, const SortedInput& input,
                            const SlicesByPartition& slices,
                            const RememberedDeletes* remembered = nullptr);

}  // namespace weir
