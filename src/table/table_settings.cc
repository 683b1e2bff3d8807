// The options that a table stores.

#include "format/config_files.h"
#include "table/table_state.h"
#include "write/adoption.h"
#include "write/settings_check.h"

namespace weir {
namespace {

// New ones are checked against the table's rows, as they would be by a write.
Status ChangeConventions(const Job& job, const TableConfig& config, SettingMap supplied,
                         const std::vector<std::string>& forgotten) {
  if (supplied.empty() && forgotten.empty()) return Status::OK();
  if (config.created_by_weir) supplied.emplace(kOtherWritersKey, "none");
  ARROW_ASSIGN_OR_RAISE(Options options, ParseOptions({.settings = supplied}));
  Job adopting = job.With(std::move(options));
  if (config.created_by_weir) return NoteOtherWriters(adopting, config, /*dry_run=*/false);
  ARROW_ASSIGN_OR_RAISE(const Conventions before, ReadConventions(job.storage()));
  ARROW_RETURN_NOT_OK(job.CheckLock());
  if (!forgotten.empty()) ARROW_RETURN_NOT_OK(ForgetConventions(job.storage(), forgotten));
  const Status status = supplied.empty() ? Status::OK() : Adopt(adopting, /*dry_run=*/false);
  return status.ok() || forgotten.empty() ? status
                                          : status & WriteConventions(job.storage(), before);
}

}  // namespace

Result<std::vector<TableSetting>> Table::Settings() const {
  return state_->WithSnapshot([&](const Snapshot& snapshot) -> Result<std::vector<TableSetting>> {
    Storage& storage = *state_->context.storage;
    ARROW_ASSIGN_OR_RAISE(const SettingMap stored, ReadStoredOptions(storage));
    ARROW_ASSIGN_OR_RAISE(const Options options, ParseOptions({}, stored));
    const TableConfig& config = snapshot.config;
    const TableTraits traits{config.type, config.version, config.is_beside_spark};
    std::vector<TableSetting> settings;
    for (const auto& [key, value] : DescribeStorable(options, traits)) {
      settings.push_back({key, value, stored.contains(key)});
    }
    ARROW_ASSIGN_OR_RAISE(Conventions conventions, ListConventions(storage));
    if (config.is_beside_spark) conventions[kOtherWritersKey] = "locked";
    for (const auto& [key, value] : conventions) settings.push_back({key, value, true});
    return settings;
  });
}

Status Table::ChangeSettings(
    const std::map<std::string, std::optional<std::string>>& changes) const {
  return Guarded([&] {
    ARROW_ASSIGN_OR_RAISE(const std::optional<TableConfig> config, LoadConfig(state_->context));
    if (!config) return NoSuchTable(*state_->context.storage);
    std::map<std::string, std::optional<std::string>> options;
    SettingMap supplied;
    std::vector<std::string> forgotten;
    for (const auto& [given, value] : changes) {
      const std::string convention =
          given == kIndexTypeKey && !value ? given : ConventionKey(given);
      if (config->created_by_weir ? convention != kOtherWritersKey : convention.empty()) {
        ARROW_ASSIGN_OR_RAISE(const std::string key, StoredKey(given));
        options[key] = value;
      } else if (value) {
        supplied[convention] = *value;
      } else {
        forgotten.push_back(convention);
      }
    }
    if (supplied.empty() && forgotten.empty()) ARROW_RETURN_NOT_OK(state_->LoadWritableConfig());

    ARROW_ASSIGN_OR_RAISE(Job job, state_->StartJob());
    ARROW_ASSIGN_OR_RAISE(const auto lock, job.Lock());
    ARROW_ASSIGN_OR_RAISE(const Snapshot snapshot, state_->Load());
    ARROW_ASSIGN_OR_RAISE(SettingMap settings, ReadStoredOptions(job.storage()));
    for (const auto& [key, value] : options) {
      settings.erase(key);
      if (value) settings.emplace(key, *value);
    }
    ARROW_RETURN_NOT_OK(CheckSettings(settings, snapshot));
    ARROW_RETURN_NOT_OK(ChangeConventions(job, snapshot.config, supplied, forgotten));
    ARROW_RETURN_NOT_OK(job.CheckLock());
    return WriteStoredOptions(job.storage(), settings);
  });
}

}  // namespace weir
