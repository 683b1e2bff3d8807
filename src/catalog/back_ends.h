#pragma once

#include <functional>

#include "base/sync_policy.h"
#include "catalog/script.h"

namespace weir::catalog {

// Chooses the reader and the writer. With a script, the changes go there; in a dry run, nowhere.
Result<std::function<Session()>> SessionMaker(const SyncPolicy& policy, const std::string& database,
                                              const std::shared_ptr<Script>& script, bool dry_run);

}  // namespace weir::catalog
