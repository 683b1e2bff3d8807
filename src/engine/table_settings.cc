// The options that a table stores.

#include "adopt/adoption.h"
#include "engine/engine.h"
#include "hudi/properties/config_files.h"
#include "write/new_table.h"

namespace weir {
namespace {

// What WriteSettings is to get. New ones are checked against the table's rows, as they would be by
// a write. The job assumes them from then on.
Result<Conventions> ChangedConventions(txn::Job& job, const hudi::TableConfig& config,
                                       const std::vector<std::string>& forgotten) {
  if (!config.created_by_weir) return adopt::ConventionsAfter(job, forgotten);
  Conventions changed = job.options().conventions;
  if (!forgotten.empty()) changed.emplace(kOtherWritersKey, "none");
  return changed;
}

}  // namespace

Result<std::vector<TableSetting>> Table::Settings() const {
  return engine_->WithSnapshot(
      [&](const scan::Snapshot& snapshot) -> Result<std::vector<TableSetting>> {
        Storage& storage = *engine_->context().storage;
        ARROW_ASSIGN_OR_RAISE(const SettingMap stored, hudi::ReadStoredOptions(storage));
        ARROW_ASSIGN_OR_RAISE(const Options options, ParseOptions({}, stored));
        const hudi::TableConfig& config = snapshot.config;
        const TableTraits traits{config.type, config.version, config.is_beside_spark};
        std::vector<TableSetting> settings;
        for (const auto& [key, value] : DescribeStorable(options, traits)) {
          settings.push_back({key, value, stored.contains(key)});
        }
        ARROW_ASSIGN_OR_RAISE(Conventions conventions, adopt::ListConventions(storage));
        if (config.is_beside_spark) conventions[kOtherWritersKey] = "locked";
        for (const auto& [key, value] : conventions) settings.push_back({key, value, true});
        return settings;
      });
}

Status Table::ChangeSettings(
    const std::map<std::string, std::optional<std::string>>& changes) const {
  return Guarded([&] {
    ARROW_ASSIGN_OR_RAISE(const std::optional<hudi::TableConfig> config,
                          hudi::LoadConfig(engine_->context()));
    if (!config) return hudi::NoSuchTable(*engine_->context().storage);
    std::map<std::string, std::optional<std::string>> options;
    SettingMap supplied;
    std::vector<std::string> forgotten;
    for (const auto& [given, value] : changes) {
      const std::string convention = ConventionKey(given);
      if (config->created_by_weir ? convention != kOtherWritersKey : convention.empty()) {
        ARROW_ASSIGN_OR_RAISE(const std::string key, StoredKey(given));
        options[key] = value;
      } else if (value) {
        supplied[convention] = *value;
      } else {
        forgotten.push_back(convention);
      }
    }
    if (supplied.empty() && forgotten.empty()) ARROW_RETURN_NOT_OK(engine_->LoadWritableConfig());

    ARROW_ASSIGN_OR_RAISE(txn::Job job, engine_->StartJob());
    ARROW_ASSIGN_OR_RAISE(const auto lock, job.Lock());
    ARROW_ASSIGN_OR_RAISE(Options with_supplied, ParseOptions({.settings = supplied}));
    txn::Job changed = job.With(std::move(with_supplied));
    ARROW_ASSIGN_OR_RAISE(const Conventions conventions,
                          ChangedConventions(changed, *config, forgotten));
    ARROW_ASSIGN_OR_RAISE(const scan::Snapshot snapshot,
                          scan::Snapshot::LoadExisting(changed.context(), /*is_locked=*/true));
    ARROW_ASSIGN_OR_RAISE(SettingMap settings, hudi::ReadStoredOptions(job.storage()));
    for (const auto& [key, value] : options) {
      settings.erase(key);
      if (value) settings.emplace(key, *value);
    }
    ARROW_RETURN_NOT_OK(write::CheckSettings(settings, snapshot));
    ARROW_RETURN_NOT_OK(job.CheckLock());
    return hudi::WriteSettings(job.storage(), conventions, settings);
  });
}

}  // namespace weir
