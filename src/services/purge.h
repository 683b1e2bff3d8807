#pragma once

#include "write/job.h"

namespace weir {

// Leaves no file that holds a row which was deleted before the call, or says what is in the way.
Result<ServiceResult> Purge(Job& job, bool dry_run);

}  // namespace weir
