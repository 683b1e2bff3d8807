#pragma once

#include "config/context.h"
#include "config/options.h"
#include "hudi/properties/table_config.h"

namespace weir::hudi {

// Reads `.hoodie/hoodie.properties` and our own settings. Empty if there is no table. A supplied
// convention takes the place of a remembered one, and an empty one hides it.
Result<std::optional<TableConfig>> LoadConfig(Storage& storage, const Conventions& supplied = {});
// With the conventions of the context.
Result<std::optional<TableConfig>> LoadConfig(const Context& context);
// From the storage of a metadata table.
Result<TableConfig> LoadMetadataConfig(Storage& storage);

// See UnlistMetadataIn. It needs the table's lock.
Result<std::vector<std::string>> UnlistMetadata(Storage& storage, bool keeps_files);

// What a table that Weir did not create remembers of how others write it. Writing needs the lock.
Result<Conventions> ReadConventions(Storage& storage);
Status WriteConventions(Storage& storage, const Conventions& conventions);

// Makes an empty table where there is none. It needs the table's lock.
Status CreateConfig(Storage& storage, const TableConfig& config, const SettingMap& options);

// The one convention that a table of Weir's own can have. It needs the lock.
Status WriteOwnOtherWriters(Storage& storage, const std::string& answer);

// The options that a table remembers for its writers.
Result<SettingMap> ReadStoredOptions(Storage& storage);
// It needs the table's lock.
Status WriteStoredOptions(Storage& storage, const SettingMap& options);

// Stores the options, and the conventions: all of them, or in a table of Weir's own those that
// change. If it fails or is killed, the table has both or neither. It needs the table's lock.
Status WriteSettings(Storage& storage, const Conventions& conventions, const SettingMap& options);
// Among the conventions, it counts the changes that were made to both.
constexpr const char* kSettingsChangeKey = "weir.settings.change";

// The error for a call that needs a table where there is none.
Status NoSuchTable(const Storage& storage);
// And for one that was about to create it.
Status JustCreatedByAnother(const Storage& storage);

// Hudi's file that defines the indexes of the metadata table.

constexpr const char* kRecordIndex = "record_index";

// Hudi takes an index that has a definition to be wanted, and fails without those it builds on.
Status ForgetCostlyIndexes(const Context& context);

// For a table that has one: whether its keys hold across partitions.
Result<bool> IsRecordIndexGlobal(const Context& context);

}  // namespace weir::hudi
