#pragma once

#include "write/job.h"
#include "write/write_request.h"

namespace weir {

// One write from start to end: take the input, create a missing table, and attempt the commit until
// it succeeds. It runs no services.
Result<WriteResult> WriteTable(Job& job, const WriteRequest& request);

}  // namespace weir
