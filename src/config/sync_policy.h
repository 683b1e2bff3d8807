#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/errors.h"
#include "weir/sync.h"

namespace weir::inline config {

using SettingMap = std::map<std::string, std::string>;

// Where a table is registered, and how. A text that is empty is not set.
struct SyncPolicy {
  std::string metastore_uris;
  std::string jdbc_url;
  std::string mode;  // hms, jdbc or hiveql.
  std::string user = "hive";
  std::optional<bool> after_writes;  // By default, if there is a catalog.

  std::string database;
  std::string name;
  bool creates_database = true;
  bool recreates_table = false;
  std::string strategy = "all";  // Of a merge-on-read table: all, ro or rt.
  bool skips_ro_suffix = false;
  bool snapshot_has_plain_name = true;
  bool has_timestamps = false;
  bool has_comments = false;

  std::string partition_fields;
  std::string extractor;
  std::optional<bool> decodes_partitions;
  bool touches_partitions = false;

  bool is_parallel = true;
  int batch_size = 1000;
  int connections = 4;
  int timeout_ms = 300'000;
  int retries = 3;

  bool has_catalog() const { return !metastore_uris.empty() || !jdbc_url.empty(); }
  bool writes_sql() const { return mode.empty() ? !jdbc_url.empty() : mode != "hms"; }
  const std::string& catalog() const { return writes_sql() ? jdbc_url : metastore_uris; }
  // Fails if the mode needs an address that is not set.
  Status CheckMode() const;
};

// Adds the options that `target` stands for. Its catalog also hides any that a table has stored.
Result<SettingMap> WithTarget(const SettingMap& given, const SyncTarget& target);

// Fails unless Hive takes it for the name of a database or a table.
Status CheckHiveName(std::string_view name);

}  // namespace weir::inline config
