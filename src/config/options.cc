#include "config/options.h"

#include <algorithm>

#include "base/text.h"
#include "config/setting.h"

namespace weir::inline config {
namespace {

constexpr int kMaxThreads = 1024;
constexpr int kMaxBuckets = 99'999'999;  // A file id has eight digits for the bucket.

std::vector<Setting> Registry() {
  std::vector<Setting> all;
  for (const auto part : {ShapeSettings, RowSettings, TuningSettings, ServiceSettings,
                          ConcurrencySettings, SyncSettings, ConventionSettings}) {
    std::ranges::move(part(), std::back_inserter(all));
  }
  return all;
}

const Setting* FindSetting(const std::vector<Setting>& registry, std::string_view key) {
  const auto found = std::ranges::find_if(
      registry, [&](const Setting& setting) { return std::ranges::count(setting.keys, key) > 0; });
  return found == registry.end() ? nullptr : &*found;
}

SettingMap ThoseOf(const std::vector<Setting>& settings, const SettingMap& given) {
  SettingMap kept;
  for (const auto& [key, value] : given) {
    if (const Setting* setting = FindSetting(settings, key)) {
      kept.emplace(setting->keys[0], Trim(value));
    }
  }
  return kept;
}

Status UnknownOption(std::string_view key) {
  return InvalidInput("unknown option ", Quoted(key), DidYouMean(key, OptionKeys()),
                      "; docs/reference/options.md lists the options");
}

Status CheckRanges(const TableOptions& options) {
  const int version = options.table_version.value_or(8);
  if (version != 6 && version != 8 && version != 9) {
    return InvalidInput("table version ", version, " is not supported; choose 6, 8 or 9");
  }
  if (options.buckets && (*options.buckets < 1 || *options.buckets > kMaxBuckets)) {
    return InvalidInput("the number of buckets must be from 1 to ", kMaxBuckets);
  }
  if (options.buckets && options.global_key) {
    return InvalidInput("a global key does not go with buckets, which look only in a row's own ",
                        "partition; leave one of them out");
  }
  if (options.threads < 0 || options.threads > kMaxThreads) {
    return InvalidInput("the number of threads must be from 1 to ", kMaxThreads);
  }
  return Status::OK();
}

}  // namespace

Result<Retention> Retention::Parse(std::string_view text) {
  if (const auto commits = ParseAtLeast(text, 1)) return Retention{.commits = *commits};
  if (const auto age = ParseDuration(text); age && *age >= std::chrono::seconds(1))
    return Retention{.age = std::chrono::ceil<std::chrono::seconds>(*age)};
  return InvalidInput("cannot retain ", Quoted(text),
                      "; give a number of commits from 1 up, or a time such as 30m, 36h or 7d");
}

Retention ServicePolicy::retention() const {
  if (!has_retention()) return {.age = kDefaultAge, .past_bytes = past_bytes};
  Retention kept;
  kept.commits = retained_commits.value_or(kept.commits);
  if (retains_by_age.value_or(retained_hours && !retained_commits)) {
    kept.age = std::chrono::hours(retained_hours.value_or(kUsualHours));
  }
  return kept;
}

Result<Options> ParseOptions(const TableOptions& options, const SettingMap& stored) {
  Options parsed{.table = options};
  parsed.table.partition_by = WithoutPartitionTypes(options.partition_by);
  if (parsed.table.partition_by != options.partition_by)
    parsed.table.settings.emplace(kTypedPartitionsKey, Join(options.partition_by, ","));
  const std::vector<Setting> registry = Registry();
  SettingMap settings = stored;
  // A later Weir may have stored options of its own.
  std::erase_if(settings, [&](const auto& entry) { return !FindSetting(registry, entry.first); });
  for (const auto& [key, value] : options.settings) {
    if (const Setting* setting = FindSetting(registry, key))
      settings.erase(std::string(setting->keys[0]));
  }
  settings.insert(parsed.table.settings.begin(), parsed.table.settings.end());
  for (const auto& [key, value] : settings) {
    const Setting* setting = FindSetting(registry, key);
    if (setting == nullptr) return UnknownOption(key);
    if (setting->check) ARROW_RETURN_NOT_OK(setting->check(Trim(value)));
    if (!setting->apply(Trim(value), parsed)) {
      return InvalidInput("option ", key, " cannot be ", Quoted(value), "; give ",
                          setting->expected, ", in agreement with the other options");
    }
  }
  ARROW_RETURN_NOT_OK(CheckRanges(parsed.table));
  return parsed;
}

std::vector<std::string> OptionKeys() {
  std::vector<std::string> keys;
  for (const Setting& setting : Registry())
    keys.insert(keys.end(), setting.keys.begin(), setting.keys.end());
  return keys;
}

std::string ConventionKey(std::string_view key) {
  for (const char* shared :
       {kBucketsKey, kTypedPartitionsKey, kMergeModeKey, kHiveStyleKey, kUrlEncodeKey}) {
    if (key == shared) return shared;
  }
  const std::vector<Setting> settings = ConventionSettings();
  const Setting* setting = FindSetting(settings, key);
  return setting == nullptr ? "" : std::string(setting->keys[0]);
}

Result<std::string> StoredKey(const std::string& key) {
  const std::vector<Setting> registry = Registry();
  const Setting* setting = FindSetting(registry, key);
  if (setting == nullptr) return UnknownOption(key);
  if (setting->show) return std::string(setting->keys[0]);
  if (setting->check) ARROW_RETURN_NOT_OK(setting->check(""));
  if (FindSetting(ConventionSettings(), key) != nullptr)
    return InvalidInput("option ", key, " is stored only by a table that Weir did not create");
  return InvalidInput("option ", key,
                      FindSetting(ShapeSettings(), key) != nullptr
                          ? " is fixed when a table is created; copy the rows into a new table"
                          : " holds for one command, and cannot be stored");
}

SettingMap SettingsForNewTable(const SettingMap& given) {
  SettingMap kept = ThoseOf(ServiceSettings(), given);
  kept.merge(ThoseOf(ConcurrencySettings(), given));
  return kept;
}

SettingMap SettingsOfSync(const SettingMap& given) { return ThoseOf(SyncSettings(), given); }

std::vector<std::pair<std::string, std::string>> DescribeStorable(Options options,
                                                                  const TableTraits& table) {
  options.table.table_type = table.type;
  options.table.table_version = table.version;
  options.services.compacts = options.services.Compacts(table.is_beside_spark);
  std::vector<std::pair<std::string, std::string>> described;
  for (const Setting& setting : Registry()) {
    if (setting.show) described.emplace_back(setting.keys[0], setting.show(options));
  }
  return described;
}

}  // namespace weir::inline config
