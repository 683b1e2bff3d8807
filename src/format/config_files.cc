#include "format/config_files.h"

namespace weir {
namespace {

constexpr const char* kHudiProperties = ".hoodie/hoodie.properties";
constexpr const char* kHudiBackup = ".hoodie/hoodie.properties.backup";
// Its presence also records that Weir created the table. docs/format.md describes it.
constexpr const char* kWeirSettings = ".hoodie/weir/settings.properties";
constexpr const char* kSettingsVersionKey = "weir.settings.version";
constexpr const char* kSettingsVersion = "1";

Result<std::optional<Properties>> ReadIfPresent(Storage& storage, const std::string& path) {
  const Result<std::string> text = ReadWholeFile(storage, path);
  if (text.ok()) return At(storage.Describe(path), ParseProperties(*text));
  if (KindOf(text.status()) == ErrorKind::kNotFound) return std::nullopt;
  return text.status();
}

// Hudi keeps the backup while it replaces the main file.
Result<std::optional<Properties>> ReadHudiProperties(Storage& storage) {
  bool damaged = false;
  for (const char* path : {kHudiProperties, kHudiBackup}) {
    ARROW_ASSIGN_OR_RAISE(std::optional<Properties> properties, ReadIfPresent(storage, path));
    if (properties && HasValidChecksum(*properties)) return properties;
    damaged |= properties.has_value();
  }
  if (!damaged) return std::nullopt;
  return Corrupt(storage.Describe(kHudiProperties),
                 " is damaged: its table name is missing or does not match its checksum");
}

}  // namespace

Result<std::optional<TableConfig>> LoadConfig(Storage& storage) {
  ARROW_ASSIGN_OR_RAISE(std::optional<Properties> properties, ReadHudiProperties(storage));
  if (!properties) return std::nullopt;
  const bool has_index = properties->contains("hoodie.index.type");
  ARROW_ASSIGN_OR_RAISE(const auto settings, ReadIfPresent(storage, kWeirSettings));
  if (settings) {
    if (PropertyOr(*settings, kSettingsVersionKey) != kSettingsVersion) {
      return Unsupported(storage.Describe(kWeirSettings), " is from a newer Weir; upgrade");
    }
    properties->insert(settings->begin(), settings->end());
  }
  ARROW_ASSIGN_OR_RAISE(TableConfig config, At(storage.Describe(""), FromProperties(*properties)));
  config.created_by_weir = settings.has_value();
  config.buckets_hold &= has_index;
  return config;
}

Status CreateConfig(Storage& storage, const TableConfig& config) {
  ARROW_ASSIGN_OR_RAISE(
      const bool created,
      storage.PutIfAbsent(kHudiProperties, FormatProperties(ToProperties(config))));
  if (!created) {
    return MakeError(ErrorKind::kConflict,
                     "another writer has just created " + storage.Describe("") + "; try again");
  }
  Properties settings = DroppableProperties(config);
  settings[kSettingsVersionKey] = kSettingsVersion;
  return storage.PutIfAbsent(kWeirSettings, FormatProperties(settings)).status();
}

}  // namespace weir
