#pragma once

#include "write/job.h"

namespace weir {

// Gives a job on the table at a path or URI, which need not exist.
using JobOpener = std::function<Result<Job>(const std::string& path)>;

// Leaves no file that holds a row which was deleted before the call, or its key, or says what is in
// the way. It only reads the table's views, through `open`.
Result<ServiceResult> Purge(Job& job, bool dry_run, const JobOpener& open);

}  // namespace weir
