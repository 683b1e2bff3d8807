#pragma once

#include "write/job.h"

namespace weir {

// Leaves no key or row in the ledgers of the table's ingests, but for those that a savepoint needs,
// whose instants it returns. What is remembered of each key goes on under its hash, which takes a
// commit without rows. It counts the files that it deletes in `result`.
Result<std::set<std::string>> PurgeLedgers(Job& job, bool dry_run, ServiceResult& result);

}  // namespace weir
