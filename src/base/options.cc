#include "base/options.h"

#include <arrow/util/compression.h>

#include <algorithm>
#include <array>
#include <format>
#include <functional>

#include "base/duration.h"
#include "base/setting.h"
#include "base/suggestion.h"

namespace weir {
namespace {

constexpr int kMaxThreads = 1024;
constexpr int kRetainedHours = 24;
constexpr int kMaxBuckets = 99'999'999;  // A file id has eight digits for the bucket.

std::optional<int64_t> ParseBytes(std::string_view text, int64_t least, int64_t most) {
  const std::optional<int64_t> bytes = ParseByteSize(text);
  return bytes >= least && bytes <= most ? bytes : std::nullopt;
}

std::optional<double> ParseFraction(std::string_view text) {
  const auto fraction = ParseNumber<double>(text);
  return fraction > 0.0 && fraction <= 1.0 ? fraction : std::nullopt;
}

Setting ColumnList(std::vector<std::string_view> keys,
                   std::vector<std::string> TableOptions::* field) {
  return {std::move(keys), "column names, separated by commas", [field](auto text, Options& o) {
            std::vector<std::string>& columns = o.table.*field;
            if (columns.empty()) columns = SplitList(text);
            return columns == SplitList(text);
          }};
}

// The columns of Hudi's custom key generator are `name:SIMPLE` or `name:TIMESTAMP`.
std::vector<std::string> WithoutPartitionTypes(std::vector<std::string> columns) {
  for (std::string& column : columns) {
    const std::string lower = ToLower(column);
    if (lower.ends_with(":simple") || lower.ends_with(":timestamp"))
      column.erase(column.rfind(':'));
  }
  return columns;
}

bool TakePartitioning(std::string_view text, Options& options) {
  const std::vector<std::string> typed = SplitList(text);
  const std::vector<std::string> names = WithoutPartitionTypes(typed);
  if (names != typed) options.conventions[kTypedPartitionsKey] = Join(typed, ",");
  if (options.table.partition_by.empty()) options.table.partition_by = names;
  return options.table.partition_by == names;
}

// As it would be typed.
std::string SizeText(int64_t bytes) {
  for (const auto& [unit, letter] : {std::pair(kGiB, "G"), {kMiB, "M"}, {kKiB, "K"}}) {
    if (bytes > 0 && bytes % unit == 0) return Concat(bytes / unit, letter);
  }
  return Concat(bytes);
}

Setting Size(std::string_view key, int64_t Tuning::* field) {
  return {{key},
          "a size from 1K to 1024G, such as 128M",
          [field](auto text, Options& o) {
            return Store(ParseBytes(text, 1024, kMiB * kMiB), o.tuning.*field);
          },
          [field](const Options& o) { return SizeText(o.tuning.*field); }};
}

Setting Flag(std::string_view key, std::optional<bool> Options::* field) {
  return {{key}, "true or false", [field](auto text, Options& o) {
            return Store(ParseBool(text), o.*field);
          }};
}

std::vector<Setting> ShapeSettings() {
  return {
      ColumnList({"hoodie.datasource.write.recordkey.field"}, &TableOptions::key),
      {{kTypedPartitionsKey}, "column names, separated by commas", TakePartitioning},
      ColumnList({"hoodie.table.ordering.fields", "hoodie.datasource.write.precombine.field"},
                 &TableOptions::ordering_by),
      {{"hoodie.datasource.write.table.type", "hoodie.table.type"},
       "MERGE_ON_READ or COPY_ON_WRITE",
       [](auto text, Options& o) {
         return Store(OneOf<TableType>(text, {{"merge_on_read", TableType::kMergeOnRead},
                                              {"copy_on_write", TableType::kCopyOnWrite}}),
                      o.table.table_type);
       }},
      {{"hoodie.write.table.version"},
       "6, 8 or 9",
       [](auto text, Options& o) { return Store(ParseNumber<int>(text), o.table.table_version); }},
      {{kBucketsKey},
       "a number",
       [](auto text, Options& o) { return Store(ParseNumber<int>(text), o.table.buckets); }},
      {{"hoodie.table.name"},
       "a name",
       [](auto text, Options& o) {
         return !text.empty() && Store(std::optional<std::string>(text), o.table_name);
       }},
      {{"hoodie.write.record.merge.mode", kMergeModeKey},
       "EVENT_TIME_ORDERING or COMMIT_TIME_ORDERING",
       [](auto text, Options& o) {
         return Store(
             OneOf<bool>(text, {{"event_time_ordering", true}, {"commit_time_ordering", false}}),
             o.event_time_ordering);
       }},
      Flag(kHiveStyleKey, &Options::hive_style_partitions),
      Flag(kUrlEncodeKey, &Options::url_encode_partitions),
  };
}

std::vector<Setting> TuningSettings() {
  using arrow::Compression;
  return {
      Size("hoodie.parquet.max.file.size", &Tuning::target_file_bytes),
      Size("hoodie.parquet.block.size", &Tuning::row_group_bytes),
      Size("hoodie.logfile.data.block.max.size", &Tuning::log_block_bytes),
      Size("hoodie.logfile.max.size", &Tuning::log_file_bytes),
      {{"hoodie.memory.logfile.append.fraction"},
       "a number above 0 and up to 1, such as 0.6",
       [](auto text, Options& o) {
         return Store(ParseFraction(text), o.tuning.log_append_fraction);
       },
       [](const Options& o) { return std::format("{}", o.tuning.log_append_fraction); }},
      {{"hoodie.parquet.small.file.limit"},
       "a size such as 8M, or 0 to fill no files",
       [](auto text, Options& o) {
         return Store(ParseBytes(text, 0, kMiB * kMiB), o.tuning.small_file_bytes);
       },
       [](const Options& o) {
         return SizeText(o.tuning.SmallFileBytes(o.table.table_type.value_or(TableType())));
       }},
      {{"hoodie.plan.listing.parallelism"},
       "a number from 1 to 256",
       [](auto text, Options& o) {
         const auto number = ParseNumber<int>(text);
         return number >= 1 && number <= 256 && Store(number, o.tuning.listing_parallelism);
       }},
      {{"hoodie.parquet.compression.codec"},
       "snappy, zstd, gzip or uncompressed",
       [](auto text, Options& o) {
         return Store(OneOf<Compression::type>(text, {{"snappy", Compression::SNAPPY},
                                                      {"zstd", Compression::ZSTD},
                                                      {"gzip", Compression::GZIP},
                                                      {"uncompressed", Compression::UNCOMPRESSED}}),
                      o.tuning.codec);
       },
       [](const Options& o) { return arrow::util::Codec::GetCodecAsString(o.tuning.codec); }},
  };
}

std::vector<Setting> ServiceSettings() {
  constexpr auto kPolicy = &Options::services;
  return {
      {{"hoodie.compact.inline"},
       "true or false",
       [](auto text, Options& o) { return Store(ParseBool(text), o.services.compacts); },
       [](const Options& o) { return o.services.compacts.value_or(true) ? "true" : "false"; }},
      Count<1>("hoodie.compact.inline.max.delta.commits", kPolicy,
               &ServicePolicy::compact_after_commits),
      Count<1>("hoodie.metadata.compact.max.delta.commits", kPolicy,
               &ServicePolicy::compact_metadata_after_commits),
      Switch("hoodie.clean.automatic", kPolicy, &ServicePolicy::cleans),
      {{"hoodie.cleaner.policy", "hoodie.clean.policy"},
       "KEEP_LATEST_COMMITS or KEEP_LATEST_BY_HOURS",
       [](auto text, Options& o) {
         return Store(
             OneOf<bool>(text, {{"keep_latest_commits", false}, {"keep_latest_by_hours", true}}),
             o.services.retains_by_age);
       },
       [](const Options& o) {
         return o.services.retention().age ? "KEEP_LATEST_BY_HOURS" : "KEEP_LATEST_COMMITS";
       }},
      {{"hoodie.cleaner.commits.retained", "hoodie.clean.commits.retained"},
       "a number from 1 up",
       [](auto text, Options& o) {
         return Store(ParseAtLeast(text, 1), o.services.retained_commits);
       },
       [](const Options& o) { return Concat(o.services.retention().commits); }},
      {{"hoodie.cleaner.hours.retained", "hoodie.clean.hours.retained"},
       "a number from 1 up",
       [](auto text, Options& o) {
         return Store(ParseAtLeast(text, 1), o.services.retained_hours);
       },
       [](const Options& o) { return Concat(o.services.retained_hours.value_or(kRetainedHours)); }},
      Count<0>("weir.cleaner.views.hours.retained", kPolicy, &ServicePolicy::hours_held_for_views),
      Switch("hoodie.archive.automatic", kPolicy, &ServicePolicy::archives),
      Count<2>("hoodie.keep.max.commits", kPolicy, &ServicePolicy::archive_above_commits),
      Count<1>("hoodie.keep.min.commits", kPolicy, &ServicePolicy::archive_down_to_commits),
      Switch("hoodie.clustering.inline", kPolicy, &ServicePolicy::clusters),
      Count<1>("hoodie.clustering.inline.max.commits", kPolicy,
               &ServicePolicy::cluster_after_commits),
      {{"hoodie.clustering.plan.strategy.sort.columns"},
       "column names, separated by commas",
       [](auto text, Options& o) {
         return Store(std::optional(SplitList(text)), o.services.cluster_sort);
       },
       [](const Options& o) { return Join(o.services.cluster_sort, ","); }},
      {{"hoodie.clustering.plan.strategy.small.file.limit"},
       "a size such as 60M",
       [](auto text, Options& o) {
         return Store(ParseBytes(text, 1, kMiB * kMiB), o.services.cluster_below_bytes);
       },
       [](const Options& o) { return SizeText(o.ClusterBelowBytes()); }},
  };
}

std::vector<Setting> ConcurrencySettings() {
  constexpr auto kPart = &Options::concurrency;
  return {
      Count<0>("hoodie.write.num.retries.on.conflict.failures", kPart, &Concurrency::retries),
      Count<0>("hoodie.write.lock.wait_time_ms", kPart, &Concurrency::lock_wait_ms),
      Count<2>("hoodie.write.lock.storage.validity.timeout.secs", kPart,
               &Concurrency::lease_seconds),
      Count<0>("hoodie.write.lock.filesystem.expire", kPart,
               &Concurrency::lock_file_expiry_minutes),
      Count<1>("hoodie.client.heartbeat.interval_in_ms", kPart, &Concurrency::heartbeat_ms),
      Count<1>("hoodie.client.heartbeat.tolerable.misses", kPart, &Concurrency::missed_heartbeats),
      {{"weir.spark.start.wait_ms"},
       "a number from 0 up",
       [](auto text, Options& o) {
         return Store(ParseAtLeast(text, 0), o.concurrency.spark_start_ms);
       },
       [](const Options& o) {
         return Concat(o.concurrency.spark_start(o.table.table_version.value_or(8)).count());
       }},
  };
}

std::vector<Setting> Registry() {
  std::vector<Setting> all;
  for (const auto part : {ShapeSettings, TuningSettings, ServiceSettings, ConcurrencySettings,
                          SyncSettings, ConventionSettings}) {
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
  std::vector<std::string> known;
  for (const Setting& setting : Registry())
    known.insert(known.end(), setting.keys.begin(), setting.keys.end());
  return InvalidInput("unknown option ", Quoted(key), DidYouMean(key, known),
                      "; docs/options.md lists the options");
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
  Retention kept;
  kept.commits = retained_commits.value_or(kept.commits);
  if (retains_by_age.value_or(retained_hours && !retained_commits)) {
    kept.age = std::chrono::hours(retained_hours.value_or(kRetainedHours));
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

bool IsOption(std::string_view key) { return FindSetting(Registry(), key) != nullptr; }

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

}  // namespace weir
