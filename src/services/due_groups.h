#pragma once

#include <set>

#include "services/services.h"

namespace weir::services {

// The file groups that are to be compacted after a write: as many of those whose logs cost more
// than a rewrite as one write should inherit, and those whose logs are too old.
Result<std::set<hudi::FileGroupId>> GroupsDueForCompaction(const txn::Job& job,
                                                           const AfterWrite& write);

}  // namespace weir::services
