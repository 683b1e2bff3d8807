// The options for a table's shape, rows, files, services and rival writers.

#include <arrow/util/compression.h>

#include <format>

#include "base/units.h"
#include "config/setting.h"
#include "config/words.h"

namespace weir::inline config {
namespace {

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

std::string DurationText(std::chrono::seconds time) {
  for (const auto& [unit, letter] : {std::pair(86'400, "d"), {3'600, "h"}, {60, "m"}}) {
    if (time.count() > 0 && time.count() % unit == 0) return Concat(time.count() / unit, letter);
  }
  return Concat(time.count(), "s");
}

Setting Size(std::string_view key, int64_t Tuning::* field) {
  return {{key},
          "a size from 1K to 1024G, such as 128M",
          [field](auto text, Options& o) {
            return Store(ParseBytes(text, 1024, kMiB * kMiB), o.tuning.*field);
          },
          [field](const Options& o) { return SizeText(o.tuning.*field); }};
}

// The value of an option that Weir is to choose for itself.
constexpr const char* kByCost = "auto";

Setting CountOrAuto(std::vector<std::string_view> keys, std::optional<int> ServicePolicy::* field) {
  return {std::move(keys), "a number from 1 up, or auto",
          [field](auto text, Options& o) {
            return text == kByCost || Store(ParseAtLeast(text, 1), o.services.*field);
          },
          [field](const Options& o) {
            const std::optional<int>& count = o.services.*field;
            return count ? Concat(*count) : kByCost;
          }};
}

Setting Flag(std::string_view key, std::optional<bool> Options::* field) {
  return {{key}, "true or false", [field](auto text, Options& o) {
            return Store(ParseBool(text), o.*field);
          }};
}

}  // namespace

std::vector<std::string> WithoutPartitionTypes(std::vector<std::string> columns) {
  for (std::string& column : columns) {
    const std::string lower = ToLower(column);
    if (lower.ends_with(":simple") || lower.ends_with(":timestamp"))
      column.erase(column.rfind(':'));
  }
  return columns;
}

std::vector<Setting> ShapeSettings() {
  return {
      ColumnList({"hoodie.datasource.write.recordkey.field"}, &TableOptions::key)
          .Meaning("The key columns. The flag is `--key`."),
      Setting{{kTypedPartitionsKey}, "column names, separated by commas", TakePartitioning}.Meaning(
          "The partition columns. The flag is `--partition-by`."),
      ColumnList({"hoodie.table.ordering.fields", "hoodie.datasource.write.precombine.field"},
                 &TableOptions::ordering_by)
          .Meaning("The ordering columns. The flag is `--ordering-by`."),
      Setting{{"hoodie.datasource.write.table.type", "hoodie.table.type"},
              "MERGE_ON_READ or COPY_ON_WRITE",
              [](auto text, Options& o) {
                return Store(OneOf<TableType>(text, {{"merge_on_read", TableType::kMergeOnRead},
                                                     {"copy_on_write", TableType::kCopyOnWrite}}),
                             o.table.table_type);
              }}
          .Meaning("The table type. The flag is `--table-type`.", "MERGE_ON_READ"),
      Setting{{"hoodie.write.table.version"},
              "6, 8 or 9",
              [](auto text, Options& o) {
                return Store(ParseNumber<int>(text), o.table.table_version);
              }}
          .Meaning("The table version. The flag is `--table-version`.", "8"),
      Setting{{kBucketsKey},
              "a number",
              [](auto text, Options& o) { return Store(ParseNumber<int>(text), o.table.buckets); }}
          .Meaning("The number of buckets in each partition. The flag is `--buckets`."),
      Setting{{"hoodie.table.name"},
              "a name",
              [](auto text, Options& o) {
                return !text.empty() && Store(std::optional<std::string>(text), o.table_name);
              }}
          .Meaning("What Hudi and catalogs call the table.", "the folder's name"),
      Setting{{"hoodie.write.record.merge.mode", kMergeModeKey},
              "EVENT_TIME_ORDERING or COMMIT_TIME_ORDERING",
              [](auto text, Options& o) {
                return Store(OneOf<bool>(text, {{"event_time_ordering", true},
                                                {"commit_time_ordering", false}}),
                             o.event_time_ordering);
              }}
          .Meaning("Which of two rows with one key wins. With EVENT_TIME_ORDERING the greater "
                   "ordering value does, and with COMMIT_TIME_ORDERING the later write.",
                   "by whether there is an ordering column"),
      Flag(kHiveStyleKey, &Options::hive_style_partitions)
          .Meaning("Whether a partition's folder is named `city=Oslo`, and not just `Oslo`.",
                   "true"),
      Flag(kUrlEncodeKey, &Options::url_encode_partitions)
          .Meaning("Whether `/`, `=`, `%` and the like are escaped in folder names. If not, a `/` "
                   "in a value makes a subfolder. Hudi does not see a partition inside another, so "
                   "all values must then have the same number of slashes.",
                   "true"),
  };
}

std::vector<Setting> RowSettings() {
  return {
      Setting{{kMissingColumnsKey},
              "keep, null or refuse",
              [](auto text, Options& o) {
                return Store(OneOf<MissingColumns>(text, {{"keep", MissingColumns::kKeep},
                                                          {"null", MissingColumns::kNull},
                                                          {"refuse", MissingColumns::kUnstated}}),
                             o.missing_columns);
              },
              [](const Options& o) {
                const std::string word = WordOf(o.missing_columns);
                return word.empty() ? "refuse" : word;
              }}
          .Meaning("What an upsert does with the stored value of a column that its row "
                   "[lacks](writing.md#missing-columns). `--missing-columns` stores this option."),
      Setting{{kLockedColumnsKey},
              "true or false",
              [](auto text, Options& o) { return Store(ParseBool(text), o.has_locked_columns); },
              [](const Options& o) { return o.has_locked_columns ? "true" : "false"; }}
          .Meaning("Whether the table [refuses a write](columns.md#locking-the-columns) that would "
                   "add a column or change a type."),
  };
}

std::vector<Setting> TuningSettings() {
  using arrow::Compression;
  return {
      Size("hoodie.parquet.max.file.size", &Tuning::target_file_bytes)
          .Meaning("The size at which Weir closes a base file and starts the next."),
      Size("hoodie.parquet.block.size", &Tuning::row_group_bytes)
          .Meaning("The encoded size at which Weir closes a Parquet row group. A small [memory "
                   "budget](memory.md#tasks) lowers it."),
      Size("hoodie.logfile.data.block.max.size", &Tuning::log_block_bytes)
          .Meaning("The largest size of the records in one block of a log file. A block of rows "
                   "never passes 1G, nor a block of deletes 8M. A small [memory "
                   "budget](memory.md#log-blocks) lowers it."),
      Size("hoodie.logfile.max.size", &Tuning::log_file_bytes)
          .Meaning("The size on disk at which a write starts another log file."),
      Setting{{"hoodie.memory.logfile.append.fraction"},
              "a number above 0 and up to 1, such as 0.6",
              [](auto text, Options& o) {
                return Store(ParseFraction(text), o.tuning.log_append_fraction);
              },
              [](const Options& o) { return std::format("{}", o.tuning.log_append_fraction); }}
          .Meaning("The part of a task's memory that a log block may take."),
      Setting{{"hoodie.parquet.small.file.limit"},
              "a size such as 8M, 0 to fill no files, or auto",
              [](auto text, Options& o) {
                return text == kByCost ||
                       Store(ParseBytes(text, 0, kMiB * kMiB), o.tuning.small_file_bytes);
              },
              [](const Options& o) {
                return o.tuning.small_file_bytes ? SizeText(*o.tuning.small_file_bytes) : kByCost;
              }}
          .Meaning("New rows are added to a base file that is smaller than this, and also smaller "
                   "than five sixths of `hoodie.parquet.max.file.size`. With `auto`, Weir [decides "
                   "by cost](writing.md#files)."),
      Setting{{"hoodie.logfile.data.block.format"},
              "avro, parquet or auto",
              [](auto text, Options& o) {
                return text == kByCost ||
                       Store(OneOf<bool>(text, {{"avro", false}, {"parquet", true}}),
                             o.tuning.has_parquet_blocks);
              },
              [](const Options& o) {
                const std::optional<bool>& parquet = o.tuning.has_parquet_blocks;
                return !parquet ? kByCost : *parquet ? "parquet" : "avro";
              }}
          .Meaning("The format of the rows in a log file. With `auto`, a change of 1,024 rows or "
                   "more is Parquet, and a smaller one Avro."),
      Setting{{"hoodie.plan.listing.parallelism"},
              "a number from 1 to 256",
              [](auto text, Options& o) {
                const auto number = ParseNumber<int>(text);
                return number >= 1 && number <= 256 && Store(number, o.tuning.listing_parallelism);
              }}
          .Meaning("The most folder listings, and other requests to [S3](s3.md), that run at once. "
                   "A table cannot store this option.",
                   Concat(Tuning().RequestsAtOnce(false), "; ", Tuning().RequestsAtOnce(true),
                          " on S3")),
      Setting{{"hoodie.parquet.compression.codec"},
              "snappy, zstd, gzip or uncompressed",
              [](auto text, Options& o) {
                return Store(
                    OneOf<Compression::type>(text, {{"snappy", Compression::SNAPPY},
                                                    {"zstd", Compression::ZSTD},
                                                    {"gzip", Compression::GZIP},
                                                    {"uncompressed", Compression::UNCOMPRESSED}}),
                    o.tuning.codec);
              },
              [](const Options& o) { return arrow::util::Codec::GetCodecAsString(o.tuning.codec); }}
          .Meaning("The compression of base files, and of Parquet blocks in log files."),
  };
}

std::vector<Setting> ServiceSettings() {
  constexpr auto kPolicy = &Options::services;
  return {
      Setting{
          {"hoodie.compact.inline"},
          "true or false",
          [](auto text, Options& o) { return Store(ParseBool(text), o.services.compacts); },
          [](const Options& o) { return o.services.compacts.value_or(true) ? "true" : "false"; }}
          .Meaning("Whether writes compact when that is due.",
                   "true; false with [`--other-writers locked`](sharing.md#other-writers)"),
      CountOrAuto({"hoodie.compact.inline.max.delta.commits"},
                  &ServicePolicy::compact_after_commits)
          .Meaning("The number of writes after which all log files are compacted. With `auto`, "
                   "compaction [goes by cost](services.md#compaction)."),
      CountOrAuto({"hoodie.compact.inline.max.delta.seconds"},
                  &ServicePolicy::compact_after_seconds)
          .Meaning("The age, in seconds, at which a write compacts a log file, whatever that "
                   "costs. With `auto`, the age is an hour if the table is synced to a catalog, "
                   "and otherwise there is no limit."),
      Count<1>("hoodie.metadata.compact.max.delta.commits", kPolicy,
               &ServicePolicy::compact_metadata_after_commits)
          .Meaning("The number of commits after which Hudi's metadata table is compacted."),
      Switch("hoodie.clean.automatic", kPolicy, &ServicePolicy::cleans)
          .Meaning("Whether writes delete old files when that is due."),
      Setting{{"hoodie.cleaner.policy", "hoodie.clean.policy"},
              "KEEP_LATEST_COMMITS, KEEP_LATEST_BY_HOURS or auto",
              [](auto text, Options& o) {
                return text == kByCost || Store(OneOf<bool>(text, {{"keep_latest_commits", false},
                                                                   {"keep_latest_by_hours", true}}),
                                                o.services.retains_by_age);
              },
              [](const Options& o) {
                if (!o.services.has_retention()) return kByCost;
                return o.services.retention().age ? "KEEP_LATEST_BY_HOURS" : "KEEP_LATEST_COMMITS";
              }}
          .Meaning("Whether history is kept by commits or by hours. With `auto`, it is kept by "
                   "commits if those are set, or else by hours if those are set. If neither is "
                   "set, Weir [keeps a week, within a size](services.md#the-default-retention)."),
      CountOrAuto({"hoodie.cleaner.commits.retained", "hoodie.clean.commits.retained"},
                  &ServicePolicy::retained_commits)
          .Meaning("The number of latest commits as of which the table can still be read. With "
                   "`auto`, the policy KEEP_LATEST_COMMITS keeps 10."),
      CountOrAuto({"hoodie.cleaner.hours.retained", "hoodie.clean.hours.retained"},
                  &ServicePolicy::retained_hours)
          .Meaning("The number of hours into the past as of which the table can still be read. "
                   "With `auto`, the policy KEEP_LATEST_BY_HOURS keeps 24."),
      Setting{{"weir.cleaner.past.size"},
              "a size such as 10G",
              [](auto text, Options& o) {
                return Store(ParseBytes(text, 0, kMiB * kGiB), o.services.past_bytes);
              },
              [](const Options& o) { return SizeText(o.services.past_bytes); }}
          .Meaning("The [default retention](services.md#the-default-retention) keeps less than a "
                   "week if the old files take more than this, and also more than four times the "
                   "table. A retention that you set has no such limit."),
      Count<0>("weir.cleaner.views.hours.retained", kPolicy, &ServicePolicy::hours_held_for_views)
          .Meaning("For how many hours after its last refresh a "
                   "[view](views.md#how-long-a-table-keeps-changes-for-a-view) keeps this table's "
                   "changes from being cleaned. With 0, views hold nothing back."),
      Setting{{"weir.deletes.remembered"},
              "a time such as 36h or 7d",
              [](auto text, Options& o) {
                const auto time = ParseDuration(text);
                if (time) o.remember_deletes = std::chrono::ceil<std::chrono::seconds>(*time);
                return time.has_value();
              },
              [](const Options& o) { return DurationText(o.remember_deletes); }}
          .Meaning("How long a new delete with an ordering value [keeps older rows "
                   "out](writing.md#deletes). With 0s, the next write also forgets the deletes "
                   "that are already remembered."),
      Switch("hoodie.archive.automatic", kPolicy, &ServicePolicy::archives)
          .Meaning("Whether writes archive old instants when that is due."),
      Count<2>("hoodie.keep.max.commits", kPolicy, &ServicePolicy::archive_above_commits)
          .Meaning("Archival is due when the timeline has more than this many commits."),
      Count<1>("hoodie.keep.min.commits", kPolicy, &ServicePolicy::archive_down_to_commits)
          .Meaning("Archival leaves at least this many commits on the timeline."),
      Setting{{"hoodie.clustering.inline"},
              "true, false or auto",
              [](auto text, Options& o) {
                return text == kByCost || Store(ParseBool(text), o.services.clusters);
              },
              [](const Options& o) {
                return !o.services.clusters ? kByCost : *o.services.clusters ? "true" : "false";
              }}
          .Meaning("Whether writes cluster the partitions that have got new files. With `auto`, "
                   "they merge only [the smallest groups](services.md#clustering), by cost."),
      Count<1>("hoodie.clustering.inline.max.commits", kPolicy,
               &ServicePolicy::cluster_after_commits)
          .Meaning("The number of commits between two clusterings, if `hoodie.clustering.inline` "
                   "is `true`."),
      Setting{{"hoodie.clustering.plan.strategy.sort.columns"},
              "column names, separated by commas",
              [](auto text, Options& o) {
                return Store(std::optional(SplitList(text)), o.services.cluster_sort);
              },
              [](const Options& o) { return Join(o.services.cluster_sort, ","); }}
          .Meaning("The columns by which clustering sorts the rows of the files that it merges.",
                   "the key"),
      Setting{{"hoodie.clustering.plan.strategy.small.file.limit"},
              "a size such as 60M",
              [](auto text, Options& o) {
                return Store(ParseBytes(text, 1, kMiB * kMiB), o.services.cluster_below_bytes);
              },
              [](const Options& o) { return SizeText(o.ClusterBelowBytes()); }}
          .Meaning("Clustering merges the file groups that are smaller than this.",
                   "half the size of a base file"),
  };
}

std::vector<Setting> ConcurrencySettings() {
  constexpr auto kPart = &Options::concurrency;
  return {
      Count<0>("hoodie.write.num.retries.on.conflict.failures", kPart, &Concurrency::retries)
          .Meaning("How often a write starts again after a conflict with another writer."),
      Count<0>("hoodie.write.lock.wait_time_ms", kPart, &Concurrency::lock_wait_ms)
          .Meaning("The milliseconds that a writer waits for the table's lock. Keep this longer "
                   "than the lease on S3."),
      Count<2>("hoodie.write.lock.storage.validity.timeout.secs", kPart,
               &Concurrency::lease_seconds)
          .Meaning("The seconds for which a writer leases the lock on S3. The writer renews the "
                   "lease each time a tenth of that has passed."),
      Count<0>("hoodie.write.lock.filesystem.expire", kPart, &Concurrency::lock_file_expiry_minutes)
          .Meaning("The minutes after which Weir treats a lock file of Hudi's as abandoned. With "
                   "0, it never does."),
      Count<1>("hoodie.client.heartbeat.interval_in_ms", kPart, &Concurrency::heartbeat_ms)
          .Meaning("The milliseconds between two heartbeats of a writer."),
      Count<1>("hoodie.client.heartbeat.tolerable.misses", kPart, &Concurrency::missed_heartbeats)
          .Meaning("A writer counts as dead once it has missed this many heartbeats."),
      Setting{{"weir.spark.start.wait_ms"},
              "a number from 0 up",
              [](auto text, Options& o) {
                return Store(ParseAtLeast(text, 0), o.concurrency.spark_start_ms);
              },
              [](const Options& o) {
                return Concat(o.concurrency.spark_start(o.table.table_version.value_or(8)).count());
              }}
          .Meaning(
              "The milliseconds that a Spark write may take to [show on the "
              "timeline](sharing.md#other-writers). It matters only with `--other-writers locked`.",
              "5000; 0 on version 9"),
  };
}

}  // namespace weir::inline config
