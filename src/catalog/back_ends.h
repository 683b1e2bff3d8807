#pragma once

#include <functional>

#include "base/sync_policy.h"
#include "catalog/script.h"

namespace weir::catalog {

// Chooses the reader and the writer. With a script, the changes go there; in a dry run, nowhere.
// `has_stored_url` says that HiveServer2's address is the table's word, and not the caller's.
Result<std::function<Session()>> SessionMaker(const SyncPolicy& policy, const std::string& database,
                                              const std::shared_ptr<Script>& script, bool dry_run,
                                              bool has_stored_url);

}  // namespace weir::catalog
