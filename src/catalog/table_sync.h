#pragma once

#include "catalog/client.h"
#include "scan/snapshot.h"

namespace weir::catalog {

// Brings the catalog's tables for `snapshot` up to it, whatever back end the client has.
// `sync_id` is unique to the sync, and the same in all of its rounds.
Result<std::vector<SyncedTable>> SyncSnapshot(Client& client, const Context& context,
                                              const Snapshot& snapshot, const SyncPolicy& policy,
                                              const SyncOptions& options,
                                              const std::string& sync_id);

}  // namespace weir::catalog
