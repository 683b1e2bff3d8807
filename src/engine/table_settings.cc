// The options that a table stores.

#include "adopt/adoption.h"
#include "engine/engine.h"
#include "state/settings.h"
#include "txn/table_lock.h"
#include "write/new_table.h"

namespace weir {

Result<std::vector<TableSetting>> Table::Settings() const {
  return engine_->WithSnapshot(
      [&](const scan::Snapshot& snapshot) -> Result<std::vector<TableSetting>> {
        Storage& storage = *engine_->context().storage;
        ARROW_ASSIGN_OR_RAISE(const auto stored, snapshot.settings.WithOptions(storage));
        ARROW_ASSIGN_OR_RAISE(const Options options, ParseOptions({}, stored.options));
        const hudi::TableConfig& config = snapshot.config;
        const TableTraits traits{config.type, config.version, config.is_beside_spark};
        std::vector<TableSetting> settings;
        for (const auto& [key, value] : DescribeStorable(options, traits)) {
          settings.push_back({key, value, stored.options.contains(key)});
        }
        Conventions conventions = stored.is_own ? Conventions() : stored.conventions;
        conventions.erase(adopt::kCheckedKey);
        if (config.is_beside_spark) conventions[kOtherWritersKey] = "locked";
        for (const auto& [key, value] : conventions) settings.push_back({key, value, true});
        return settings;
      });
}

Status Table::ChangeSettings(
    const std::map<std::string, std::optional<std::string>>& changes) const {
  return Guarded([&] {
    ARROW_ASSIGN_OR_RAISE(const auto config, state::LoadConfig(engine_->context()));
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
    txn::Job changed(job.context(), std::move(with_supplied), job.participant());
    return lock->ChangeSettings([&](state::Settings& settings) {
      ARROW_RETURN_NOT_OK(adopt::ChangeConventions(changed, forgotten, settings));
      ARROW_ASSIGN_OR_RAISE(const scan::Snapshot snapshot,
                            scan::Snapshot::LoadExisting(changed.context(), lock.get()));
      for (const auto& [key, value] : options) {
        settings.options.erase(key);
        if (value) settings.options.emplace(key, *value);
      }
      return write::CheckSettings(settings.options, snapshot);
    });
  });
}

}  // namespace weir
