#include "hudi/properties/config_files.h"

#include <nlohmann/json.hpp>

#include "base/interrupt.h"
#include "hudi/timeline/timeline_record.h"

namespace weir::hudi {
namespace {

constexpr const char* kHudiBackup = ".hoodie/hoodie.properties.backup";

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

constexpr const char* kIndexDefinitions = ".hoodie/.index_defs/index.json";

}  // namespace

Result<std::optional<Properties>> ReadPropertiesFile(Storage& storage, const std::string& path) {
  const Result<std::string> text = ReadWholeFile(storage, path);
  if (text.ok()) return At(storage.Describe(path), ParseProperties(*text));
  if (KindOf(text.status()) == ErrorKind::kNotFound) return std::nullopt;
  return text.status();
}

// Hudi keeps the backup while it replaces the main file, and may finish between two of our reads.
Result<std::optional<Properties>> ReadHudiProperties(Storage& storage) {
  bool damaged = false;
  for (const char* path : {kHudiProperties, kHudiBackup, kHudiProperties}) {
    ARROW_ASSIGN_OR_RAISE(std::optional<Properties> properties, ReadPropertiesFile(storage, path));
    if (properties && HasValidChecksum(*properties)) return properties;
    damaged |= properties.has_value();
  }
  if (!damaged) return std::nullopt;
  return Corrupt(storage.Describe(kHudiProperties),
                 " is damaged: its table name is missing or does not match its checksum");
}

Result<bool> CreateHudiProperties(Storage& storage, const TableConfig& config) {
  return storage.PutIfAbsent(kHudiProperties, FormatProperties(ToProperties(config)));
}

Result<TableConfig> LoadMetadataConfig(Storage& storage) {
  ARROW_ASSIGN_OR_RAISE(const std::optional<Properties> properties, ReadHudiProperties(storage));
  if (!properties) return Corrupt(storage.Describe(kHudiProperties), " is missing");
  return At(storage.Describe(""), FromTimelineProperties(*properties));
}

// A put is all or nothing, and so needs no backup. One that Hudi has left would be out of date.
Result<std::vector<std::string>> UnlistMetadata(const HeldLock& lock, Storage& storage,
                                                bool keeps_files) {
  ARROW_RETURN_NOT_OK(WaitForHudisUpdate(storage));
  ARROW_ASSIGN_OR_RAISE(std::optional<Properties> properties, ReadHudiProperties(storage));
  if (!properties) return Conflict("the table was removed meanwhile");
  std::vector<std::string> unlisted = UnlistMetadataIn(*properties, keeps_files);
  if (unlisted.empty()) return unlisted;
  ARROW_RETURN_NOT_OK(lock.CheckHeld());
  ARROW_RETURN_NOT_OK(storage.Put(kHudiProperties, FormatProperties(*properties)));
  ARROW_RETURN_NOT_OK(storage.Delete({kHudiBackup}));
  return unlisted;
}

Status RestoreTimePartition(const HeldLock& lock, Storage& storage, const TableConfig& config) {
  ARROW_RETURN_NOT_OK(WaitForHudisUpdate(storage));
  ARROW_ASSIGN_OR_RAISE(std::optional<Properties> properties, ReadHudiProperties(storage));
  if (!properties) return Conflict("the table was removed meanwhile");
  // The index comes back with them, or Spark could write again, but to the wrong file groups.
  for (const auto& [key, value] : DroppableProperties(config)) (*properties)[key] = value;
  ARROW_RETURN_NOT_OK(lock.CheckHeld());
  ARROW_RETURN_NOT_OK(storage.Put(kHudiProperties, FormatProperties(*properties)));
  return storage.Delete({kHudiBackup});
}

Status JustCreatedByAnother(const Storage& storage) {
  return Conflict("another engine has just created ", storage.Describe(""), "; try again");
}

Status NoSuchTable(const Storage& storage) {
  return MakeError(ErrorKind::kNotFound, "there is no Hudi table at " + storage.Describe("") +
                                             "; an upsert or append creates one");
}

Status ForgetCostlyIndexes(const HeldLock& lock, const Context& context) {
  ARROW_RETURN_NOT_OK(lock.CheckHeld());
  nlohmann::json kept;
  const Status status =
      VisitRecordFile(context, kIndexDefinitions, [&](const nlohmann::json& record) {
        for (const auto& [name, definition] : Member(record, "indexDefinitions").items()) {
          if (IsRebuiltBySpark(name)) continue;
          if (kept.is_null()) kept = record;
          kept["indexDefinitions"].erase(name);
        }
      });
  if (!Is(ErrorKind::kNotFound, status)) ARROW_RETURN_NOT_OK(status);
  return kept.is_null() ? Status::OK() : context.storage->Put(kIndexDefinitions, kept.dump(2));
}

Result<bool> IsRecordIndexGlobal(const Context& context) {
  bool is_global = true;
  const Status status =
      VisitRecordFile(context, kIndexDefinitions, [&](const nlohmann::json& record) {
        const nlohmann::json& index = Member(Member(record, "indexDefinitions"), kRecordIndex);
        is_global = TextMember(Member(index, "indexOptions"), "isPartitioned") != "true";
      });
  if (!Is(ErrorKind::kNotFound, status)) ARROW_RETURN_NOT_OK(status);
  return is_global;
}

}  // namespace weir::hudi
