#pragma once

#include "write/intake.h"
#include "write/job.h"
#include "write/write_request.h"

namespace weir {

// Plans the input on one snapshot, runs the tasks, and commits. It sets the times and counts of the
// result. The write also depends on all of any partition for which `reads`, if given, is true.
Result<WriteResult> AttemptWrite(Job& job, Snapshot snapshot, const WriteRequest& request,
                                 const SortedInput& input,
                                 const std::function<bool(const std::string&)>& reads = nullptr);

}  // namespace weir
