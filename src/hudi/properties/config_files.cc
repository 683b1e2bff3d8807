#include "hudi/properties/config_files.h"

#include "base/interrupt.h"
#include "base/text.h"

namespace weir::hudi {
namespace {

constexpr const char* kHudiProperties = ".hoodie/hoodie.properties";
constexpr const char* kHudiBackup = ".hoodie/hoodie.properties.backup";
// Its presence also records that Weir created the table. docs/format.md describes it.
constexpr const char* kWeirSettings = ".hoodie/weir/settings.properties";
constexpr const char* kWeirOptions = ".hoodie/weir/options.properties";
constexpr const char* kWeirConventions = ".hoodie/weir/conventions.properties";
constexpr const char* kSettingsVersionKey = "weir.settings.version";
constexpr const char* kSettingsVersion = "1";
// Of the options that take effect with the change whose number is under kSettingsChangeKey.
constexpr std::string_view kStagedPrefix = "weir.staged.";

Result<std::optional<Properties>> ReadIfPresent(Storage& storage, const std::string& path) {
  const Result<std::string> text = ReadWholeFile(storage, path);
  if (text.ok()) return At(storage.Describe(path), ParseProperties(*text));
  if (KindOf(text.status()) == ErrorKind::kNotFound) return std::nullopt;
  return text.status();
}

Result<std::optional<Properties>> ReadOwnFile(Storage& storage, const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(std::optional<Properties> properties, ReadIfPresent(storage, path));
  if (!properties) return properties;
  if (PropertyOr(*properties, kSettingsVersionKey) != kSettingsVersion) {
    return Unsupported(storage.Describe(path), " is from a newer Weir; upgrade");
  }
  properties->erase(kSettingsVersionKey);
  return properties;
}

Status WriteOwnFile(Storage& storage, const std::string& path, Properties properties) {
  properties[kSettingsVersionKey] = kSettingsVersion;
  return storage.Put(path, FormatProperties(properties));
}

int64_t ChangeNumberOf(const Properties& properties) {
  return ParseNumber<int64_t>(PropertyOr(properties, kSettingsChangeKey)).value_or(0);
}

// The file that has the table's conventions.
struct ConventionsFile {
  std::string path;
  Properties content;

  static Result<ConventionsFile> Read(Storage& storage) {
    ARROW_ASSIGN_OR_RAISE(std::optional<Properties> own, ReadOwnFile(storage, kWeirSettings));
    if (own) return ConventionsFile{kWeirSettings, std::move(*own)};
    ARROW_ASSIGN_OR_RAISE(Conventions adopted, ReadConventions(storage));
    return ConventionsFile{kWeirConventions, std::move(adopted)};
  }
};

// Hudi keeps the backup while it replaces the main file, and may finish between two of our reads.
Result<std::optional<Properties>> ReadHudiProperties(Storage& storage) {
  bool damaged = false;
  for (const char* path : {kHudiProperties, kHudiBackup, kHudiProperties}) {
    ARROW_ASSIGN_OR_RAISE(std::optional<Properties> properties, ReadIfPresent(storage, path));
    if (properties && HasValidChecksum(*properties)) return properties;
    damaged |= properties.has_value();
  }
  if (!damaged) return std::nullopt;
  return Corrupt(storage.Describe(kHudiProperties),
                 " is damaged: its table name is missing or does not match its checksum");
}

// Hudi unlists an index without the lock. A backup that outlasts the wait is a dead writer's.
Status WaitForHudisUpdate(Storage& storage) {
  constexpr int kMostLooks = 20;
  for (int look = 0; look < kMostLooks; ++look) {
    const Status backup = storage.Open(kHudiBackup).status();
    if (Is(ErrorKind::kNotFound, backup)) break;
    ARROW_RETURN_NOT_OK(backup & Pause(std::chrono::milliseconds(100)));
  }
  return Status::OK();
}

}  // namespace

Result<std::optional<TableConfig>> LoadConfig(Storage& storage, const Conventions& supplied) {
  ARROW_ASSIGN_OR_RAISE(std::optional<Properties> recorded, ReadHudiProperties(storage));
  if (!recorded) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(const auto settings, ReadOwnFile(storage, kWeirSettings));
  Properties ours = settings.value_or(supplied);
  if (!settings) {
    ARROW_ASSIGN_OR_RAISE(Conventions remembered, ReadConventions(storage));
    ours.merge(remembered);
    std::erase_if(ours, [](const auto& convention) { return convention.second.empty(); });
    if (RecordsMergeRule(*recorded)) ours.erase(kMergeModeKey);
  }
  Properties all = *recorded;
  all.merge(ours);
  ARROW_ASSIGN_OR_RAISE(TableConfig config, At(storage.Describe(""), FromProperties(all)));
  config.created_by_weir = settings.has_value();
  if (config.created_by_weir) config.bucket_hash = BucketHash::kOfHudi1;
  // A convention is checked on some rows, but a read that skips files must be right for all.
  const auto is_convention = [&](const char* key) {
    return all.contains(key) && !recorded->contains(key);
  };
  config.buckets_hold &= !is_convention(kIndexTypeKey) && !is_convention(kBucketsKey);
  config.key_text_is_known &= !is_convention(kComplexEncodingKey);
  if (!settings && (is_convention(kHiveStyleKey) || is_convention(kUrlEncodeKey)))
    config.first_derived_partition = 0;
  return config;
}

Result<std::optional<TableConfig>> LoadConfig(const Context& context) {
  return LoadConfig(*context.storage, context.conventions ? *context.conventions : Conventions());
}

Result<TableConfig> LoadMetadataConfig(Storage& storage) {
  ARROW_ASSIGN_OR_RAISE(const std::optional<Properties> properties, ReadHudiProperties(storage));
  if (!properties) return Corrupt(storage.Describe(kHudiProperties), " is missing");
  return At(storage.Describe(""), FromTimelineProperties(*properties));
}

// A put is all or nothing, and so needs no backup. One that Hudi has left would be out of date.
Result<std::vector<std::string>> UnlistMetadata(Storage& storage, bool keeps_files) {
  ARROW_RETURN_NOT_OK(WaitForHudisUpdate(storage));
  ARROW_ASSIGN_OR_RAISE(std::optional<Properties> properties, ReadHudiProperties(storage));
  if (!properties) return Conflict("the table was removed meanwhile");
  std::vector<std::string> unlisted = UnlistMetadataIn(*properties, keeps_files);
  if (unlisted.empty()) return unlisted;
  ARROW_RETURN_NOT_OK(storage.Put(kHudiProperties, FormatProperties(*properties)));
  ARROW_RETURN_NOT_OK(storage.Delete({kHudiBackup}));
  return unlisted;
}

Result<Conventions> ReadConventions(Storage& storage) {
  ARROW_ASSIGN_OR_RAISE(const auto stored, ReadOwnFile(storage, kWeirConventions));
  return stored.value_or(Conventions());
}

Status WriteConventions(Storage& storage, const Conventions& conventions) {
  return WriteOwnFile(storage, kWeirConventions, conventions);
}

Status WriteOwnOtherWriters(Storage& storage, const std::string& answer) {
  ARROW_ASSIGN_OR_RAISE(std::optional<Properties> settings, ReadOwnFile(storage, kWeirSettings));
  if (!settings) return Conflict("the table was removed meanwhile");
  (*settings)[kOtherWritersKey] = answer;
  return WriteOwnFile(storage, kWeirSettings, *settings);
}

// Hudi's file comes last, since it is what makes the table.
Status CreateConfig(Storage& storage, const TableConfig& config, const SettingMap& options) {
  Properties settings = DroppableProperties(config);
  if (config.is_beside_spark) settings[kOtherWritersKey] = "locked";
  ARROW_RETURN_NOT_OK(WriteOwnFile(storage, kWeirSettings, std::move(settings)));
  ARROW_RETURN_NOT_OK(WriteStoredOptions(storage, options));
  ARROW_ASSIGN_OR_RAISE(
      const bool created,
      storage.PutIfAbsent(kHudiProperties, FormatProperties(ToProperties(config))));
  if (created) return Status::OK();
  ARROW_RETURN_NOT_OK(storage.Delete({kWeirSettings, kWeirOptions}));
  return JustCreatedByAnother(storage);
}

Status JustCreatedByAnother(const Storage& storage) {
  return Conflict("another engine has just created ", storage.Describe(""), "; try again");
}

Status NoSuchTable(const Storage& storage) {
  return MakeError(ErrorKind::kNotFound, "there is no Hudi table at " + storage.Describe("") +
                                             "; an upsert or append with a key creates one");
}

Result<SettingMap> ReadStoredOptions(Storage& storage) {
  ARROW_ASSIGN_OR_RAISE(const auto stored, ReadOwnFile(storage, kWeirOptions));
  SettingMap options;
  Properties staged;
  for (const auto& [key, value] : stored.value_or(Properties())) {
    if (key.starts_with(kStagedPrefix)) {
      staged.emplace(key.substr(kStagedPrefix.size()), value);
    } else {
      options.emplace(key, value);
    }
  }
  if (staged.empty()) return options;
  ARROW_ASSIGN_OR_RAISE(const ConventionsFile conventions, ConventionsFile::Read(storage));
  if (ChangeNumberOf(conventions.content) < ChangeNumberOf(staged)) return options;
  staged.erase(kSettingsChangeKey);
  return SettingMap(staged.begin(), staged.end());
}

// The new options are staged beside the old ones, and the put of the conventions decides for both.
Status WriteSettings(Storage& storage, const Conventions& conventions, const SettingMap& options) {
  ARROW_ASSIGN_OR_RAISE(const ConventionsFile file, ConventionsFile::Read(storage));
  Properties changed = conventions;
  if (file.path == kWeirSettings) changed.insert(file.content.begin(), file.content.end());
  if (changed == file.content) return WriteStoredOptions(storage, options);
  ARROW_ASSIGN_OR_RAISE(SettingMap both, ReadStoredOptions(storage));
  if (both == options) return WriteOwnFile(storage, file.path, std::move(changed));
  changed[kSettingsChangeKey] = both[Concat(kStagedPrefix, kSettingsChangeKey)] =
      Concat(ChangeNumberOf(file.content) + 1);
  for (const auto& [key, value] : options) both[Concat(kStagedPrefix, key)] = value;
  ARROW_RETURN_NOT_OK(WriteStoredOptions(storage, both));
  ARROW_RETURN_NOT_OK(WriteOwnFile(storage, file.path, std::move(changed)));
  std::ignore = WriteStoredOptions(storage, options);  // This only tidies up.
  return Status::OK();
}

Status WriteStoredOptions(Storage& storage, const SettingMap& options) {
  if (options.empty()) return storage.Delete({kWeirOptions});
  return WriteOwnFile(storage, kWeirOptions, {options.begin(), options.end()});
}

}  // namespace weir::hudi
