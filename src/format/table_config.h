#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/properties.h"
#include "weir/table.h"

namespace weir {

// What is fixed when a table is created, whichever table version spells it how.
struct TableConfig {
  std::string name;
  std::string database;  // In a catalog. Only the tables of others have one.
  TableType type = TableType::kMergeOnRead;
  int version = 8;
  std::vector<std::string> key;
  std::vector<std::string> ordering;  // Empty under commit-time ordering.
  std::vector<std::string> partition;
  std::optional<int> buckets;
  bool global_key = false;  // A key names one row of the table, not one of each partition.
  bool hive_style_partitions = true;
  bool url_encode_partitions = true;
  bool utc_timeline = true;
  // Keys are `field:value,...` rather than a bare value.
  bool named_key_parts = false;
  std::string create_schema;  // Avro JSON; may be empty.

  // What follows differs from these values only in tables of others.
  bool has_meta_columns = true;
  bool drops_partition_columns = false;  // From the data files, so that only the path has them.
  // From this partition column on, a folder is made from the value but does not spell it.
  size_t first_derived_partition = SIZE_MAX;
  bool key_text_is_known = true;
  // False if `buckets` are not by the whole key, or Spark has lost the setting and may ignore it.
  bool buckets_hold = true;
  std::string archive_folder = "archived";

  // Why Weir cannot merge log records into rows. Empty if it can.
  std::string merge_refusal;
  // Why Weir can read the table but must not write to it. Empty if it may.
  std::string write_refusal;
  bool created_by_weir = true;

  bool merge_on_read() const { return type == TableType::kMergeOnRead; }
  bool rows_can_move() const { return global_key && !partition.empty(); }
};

// Sets what follows from the other fields of a new table.
void CompleteNewConfig(TableConfig& config);

// The content of `hoodie.properties` for a new table.
Properties ToProperties(const TableConfig& config);

// The properties that Spark must obey but whose keys some of its releases drop when they rewrite
// `hoodie.properties`, so that we keep a copy.
Properties DroppableProperties(const TableConfig& config);

// The one gate for table features: fails with kUnsupported for what Weir cannot read at all, and
// notes in the refusals what it cannot merge or write.
Result<TableConfig> FromProperties(const Properties& properties);

// True also if there is no checksum, as in old tables.
bool HasValidChecksum(const Properties& properties);

}  // namespace weir
