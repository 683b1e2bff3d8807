#pragma once

#include "publish/hive/client.h"
#include "publish/hive/stored_partitions.h"

namespace weir::hive {

struct PartitionPlan {
  bool is_full = false;
  // In the order to make them in, by which no folder is ever registered twice.
  std::map<PartitionChange, std::vector<Partition>> changes;
};

struct PlanRequest {
  const TableDefinition& table;    // With the location that it is to have.
  bool is_registered;              // If not, the catalog is taken to have no partitions.
  std::optional<SyncTimes> since;  // If given, only what has changed need be compared.
  bool may_rename;                 // It may rename partitions that another rule has named.
};

// Compares the catalog with storage. It changes neither.
Result<PartitionPlan> PlanPartitions(Client& client, StoredPartitions& stored,
                                     const hudi::TableConfig& config, const SyncPolicy& policy,
                                     const PlanRequest& request);

}  // namespace weir::hive
