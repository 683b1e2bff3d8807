#pragma once

#include "write/instant_writer.h"
#include "write/write_plan.h"
#include "write/write_request.h"

namespace weir {

// What the tasks of a plan have written.
struct WriteOutput {
  std::vector<WriteStat> stats;
  ChangeCounts counts;
};

// Takes the tasks out of the plan and runs them. Their numbers start at `first_number`. `beside`,
// if given, is run as one more task.
Result<WriteOutput> RunPlan(const Job& job, const Snapshot& snapshot, const WriteRequest& request,
                            const SortedInput& input, WritePlan& plan, InstantWriter& writer,
                            const std::function<Status()>& beside, size_t first_number = 0);

}  // namespace weir
