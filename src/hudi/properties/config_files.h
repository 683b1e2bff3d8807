#pragma once

#include "config/context.h"
#include "hudi/held_lock.h"
#include "hudi/properties/table_config.h"

namespace weir::hudi {

constexpr const char* kHudiProperties = ".hoodie/hoodie.properties";

// Empty if there is no such file.
Result<std::optional<Properties>> ReadPropertiesFile(Storage& storage, const std::string& path);
// `.hoodie/hoodie.properties`, or Hudi's backup of it. Empty if there is no table.
Result<std::optional<Properties>> ReadHudiProperties(Storage& storage);
// Makes an empty table. Returns false if there is one.
Result<bool> CreateHudiProperties(Storage& storage, const TableConfig& config);

// `storage` is that of the metadata table.
Result<TableConfig> LoadMetadataConfig(Storage& storage);

// Applies UnlistMetadataIn to the table's properties.
Result<std::vector<std::string>> UnlistMetadata(const HeldLock& lock, Storage& storage,
                                                bool keeps_files);

// Puts back the properties of a partition by time, which Spark SQL drops in some releases.
Status RestoreTimePartition(const HeldLock& lock, Storage& storage, const TableConfig& config);

// The error for a call that needs a table where there is none.
Status NoSuchTable(const Storage& storage);
// The error for a call that was about to create a table, and finds one of another engine.
Status JustCreatedByAnother(const Storage& storage);

// Hudi's file that defines the indexes of the metadata table.

constexpr const char* kRecordIndex = "record_index";

// Hudi takes an index that has a definition to be wanted, and fails without those it builds on.
Status ForgetCostlyIndexes(const HeldLock& lock, const Context& context);

// Whether the keys of the record index, which the table must have, hold across partitions.
Result<bool> IsRecordIndexGlobal(const Context& context);

}  // namespace weir::hudi
