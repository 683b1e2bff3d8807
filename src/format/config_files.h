#pragma once

#include "base/options.h"
#include "format/table_config.h"
#include "storage/storage.h"

namespace weir {

// Reads `.hoodie/hoodie.properties` and our own settings. Empty if there is no table.
Result<std::optional<TableConfig>> LoadConfig(Storage& storage);

// Makes an empty table where there is none. It needs the table's lock.
Status CreateConfig(Storage& storage, const TableConfig& config, const SettingMap& options);

// The options that a table remembers for its writers.
Result<SettingMap> ReadStoredOptions(Storage& storage);
// It needs the table's lock.
Status WriteStoredOptions(Storage& storage, const SettingMap& options);

}  // namespace weir
