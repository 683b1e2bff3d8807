#pragma once

#include "catalog/client.h"
#include "scan/snapshot.h"

namespace weir::catalog {

// Brings the catalog's tables for `snapshot` up to it, whatever back end the client has.
Result<std::vector<SyncedTable>> SyncSnapshot(Client& client, const Context& context,
                                              const Snapshot& snapshot, const SyncPolicy& policy,
                                              const SyncOptions& options);

}  // namespace weir::catalog
