#pragma once

#include "format/table_config.h"
#include "storage/storage.h"

namespace weir {

// Reads `.hoodie/hoodie.properties` and our own settings. Empty if there is no table.
Result<std::optional<TableConfig>> LoadConfig(Storage& storage);

// Makes an empty table. Fails with kConflict if another writer has just made one.
Status CreateConfig(Storage& storage, const TableConfig& config);

}  // namespace weir
