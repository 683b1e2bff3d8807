#pragma once

#include <arrow/util/type_fwd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/errors.h"
#include "base/units.h"
#include "config/conventions.h"
#include "config/sync_policy.h"
#include "weir/options.h"

namespace weir::inline config {

constexpr const char* kMissingColumnsKey = "weir.missing.columns";
constexpr const char* kLockedColumnsKey = "weir.columns.locked";

// How files are listed and written.
struct Tuning {
  int64_t target_file_bytes = 120 * kMiB;
  std::optional<int64_t> small_file_bytes;
  int64_t row_group_bytes = 16 * kMiB;  // Small enough for its buffers to be used again.
  int64_t log_block_bytes = 256 * kMiB;
  double log_append_fraction = 0.6;  // Of a task's memory, for a log block.
  int64_t log_file_bytes = 1024 * kMiB;
  std::optional<int> listing_parallelism;
  std::optional<bool> has_parquet_blocks;  // By default, a large change gets one.
  arrow::Compression::type codec = arrow::Compression::SNAPPY;

  // No option sets these. Whether a write may rewrite what is in logs, where that saves cost; and
  // whether it may write a base file in place of a log that would be about as large.
  bool prefers_base_files = false;
  bool folds_logs = false;

  int RequestsAtOnce(bool is_object_store) const {
    return listing_parallelism.value_or(is_object_store ? 64 : 10);
  }
};

// How much of the past the cleaner keeps readable.
struct Retention {
  int commits = 10;
  std::optional<std::chrono::seconds> age;  // If given, it counts instead.
  std::string held_since;                   // If given, the changes since then are kept too.

  // Only the default has this. `commits` are then kept in any case, and `age` as long as the files
  // of the past take no more than this, or than kTablesOfPast times the table.
  std::optional<int64_t> past_bytes;
  static constexpr int kTablesOfPast = 4;
  std::string outgrown_before;  // If given, `age` keeps no commit that completed before this.

  int64_t MostPastBytes(int64_t table_bytes) const {
    return past_bytes ? std::max(*past_bytes, kTablesOfPast * table_bytes) : INT64_MAX;
  }

  // From a number of commits, or a time such as "36h" or "7d".
  static Result<Retention> Parse(std::string_view text);
};

// When services are due after a write, and what they do.
struct ServicePolicy {
  std::optional<bool> compacts;
  std::optional<int> compact_after_commits;  // Without it, compaction goes by cost.
  std::optional<int> compact_after_seconds;
  static constexpr int kSyncedCompactionSeconds = 3600;
  int compact_metadata_after_commits = 10;

  static constexpr int kUsualHours = 24;  // Hudi's, for a policy by hours that gives none.
  static constexpr std::chrono::days kDefaultAge{7};
  bool cleans = true;
  std::optional<bool> retains_by_age;  // By default, if only hours are given.
  std::optional<int> retained_commits;
  std::optional<int> retained_hours;
  int64_t past_bytes = kGiB;  // See Retention.
  int hours_held_for_views = 72;

  bool archives = true;
  int archive_above_commits = 30;
  int archive_down_to_commits = 20;

  std::optional<bool> clusters;  // By default, only the smallest groups are merged, by cost.
  int cluster_after_commits = 4;
  std::vector<std::string> cluster_sort;
  std::optional<int64_t> cluster_below_bytes;  // The default follows from the size of files.

  // Spark's inline compaction runs every plan that it finds, and fails on one that is being run.
  bool Compacts(bool is_beside_spark) const { return compacts.value_or(!is_beside_spark); }
  bool CompactsByCost(bool is_beside_spark) const {
    return Compacts(is_beside_spark) && !compact_after_commits;
  }
  Retention retention() const;
  bool has_retention() const { return retains_by_age || retained_commits || retained_hours; }
};

// How writers keep out of each other's way. The units are those of Hudi's options.
struct Concurrency {
  int retries = 10;
  int lock_wait_ms = 330'000;  // Longer than a killed holder's lease.
  int lease_seconds = 300;
  int lock_file_expiry_minutes = 5;  // 0 is never.
  int heartbeat_ms = 60'000;
  int missed_heartbeats = 2;
  std::optional<int> spark_start_ms;

  std::chrono::milliseconds lock_wait() const { return std::chrono::milliseconds(lock_wait_ms); }
  // How long Spark may hold an instant without showing it. Only from 1.1 on, which version 9
  // needs, does Hudi take and publish one under the same lock.
  std::chrono::milliseconds spark_start(int table_version) const {
    return std::chrono::milliseconds(spark_start_ms.value_or(table_version < 9 ? 5000 : 0));
  }
  std::chrono::milliseconds heartbeat_timeout() const {
    return std::chrono::milliseconds(heartbeat_ms) * missed_heartbeats;
  }
  // How long Spark is given for what it does without a sign of life.
  std::chrono::milliseconds spark_patience() const { return 5 * heartbeat_timeout(); }
};

// TableOptions with its `settings` parsed, and folded into the fields that they are aliases of.
struct Options {
  TableOptions table;
  std::optional<std::string> table_name;
  std::optional<bool> event_time_ordering;
  std::optional<bool> hive_style_partitions;
  std::optional<bool> url_encode_partitions;
  std::chrono::seconds remember_deletes = std::chrono::days(7);
  Conventions conventions;  // Those that are options of their own.
  MissingColumns missing_columns = MissingColumns::kUnstated;
  bool has_locked_columns = false;
  Tuning tuning;
  ServicePolicy services;
  Concurrency concurrency;
  SyncPolicy sync;

  int64_t ClusterBelowBytes() const {
    return services.cluster_below_bytes.value_or(tuning.target_file_bytes / 2);
  }
};

// Refuses unknown keys, bad values and settings that contradict a field.
// What a table has `stored` counts where `options` are silent.
Result<Options> ParseOptions(const TableOptions& options, const SettingMap& stored = {});

// Aliases too.
std::vector<std::string> OptionKeys();

// All that the options say about how a table of another's is written.
Conventions SuppliedConventions(const Options& options);
// The name under which such a table remembers the option. Empty if it is no convention.
std::string ConventionKey(std::string_view key);

// The name under which a table stores the option. Fails if it cannot be stored or changed.
Result<std::string> StoredKey(const std::string& key);

// Those of the settings that a new table remembers beside its shape, by their stored names.
SettingMap SettingsForNewTable(const SettingMap& given);

// Those of the settings that are about syncing, by their stored names.
SettingMap SettingsOfSync(const SettingMap& given);

// What some defaults depend on.
struct TableTraits {
  TableType type = TableType::kMergeOnRead;
  int version = 8;
  bool is_beside_spark = false;
};

// Every option that can be stored, with its value: that in `options`, or the default.
std::vector<std::pair<std::string, std::string>> DescribeStorable(Options options,
                                                                  const TableTraits& table);

}  // namespace weir::inline config
