#pragma once

#include "txn/instant_writer.h"
#include "write/plan/write_plan.h"
#include "write/table_write.h"

namespace weir::write {

// What the tasks of a plan have written.
struct WriteOutput {
  std::vector<hudi::WriteStat> stats;
  hudi::ChangeCounts counts;
};

// Takes the tasks out of the plan and runs them. Their numbers start at `first_number`. `beside`,
// if given, is run as one more task.
Result<WriteOutput> RunPlan(const txn::Job& job, const scan::Snapshot& snapshot,
                            const WriteRequest& request, const SortedInput& input, WritePlan& plan,
                            txn::InstantWriter& writer, const std::function<Status()>& beside,
                            size_t first_number = 0);

}  // namespace weir::write
