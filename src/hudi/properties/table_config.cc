#include "hudi/properties/table_config.h"

#include <algorithm>
#include <set>

#include "base/arrow_internal.h"
#include "base/text.h"
#include "config/conventions.h"

namespace weir::hudi {
namespace {

constexpr const char* kName = "hoodie.table.name";
constexpr const char* kType = "hoodie.table.type";
constexpr const char* kVersion = "hoodie.table.version";
constexpr const char* kChecksum = "hoodie.table.checksum";
constexpr const char* kCreateSchema = "hoodie.table.create.schema";
constexpr const char* kPrecombineField = "hoodie.table.precombine.field";
constexpr const char* kOrderingFields = "hoodie.table.ordering.fields";
constexpr const char* kPayloadClass = "hoodie.compaction.payload.class";
constexpr const char* kV6Strategy = "hoodie.compaction.record.merger.strategy";
constexpr const char* kArchiveFolder = "hoodie.archivelog.folder";
constexpr const char* kTimezone = "hoodie.table.timeline.timezone";
constexpr const char* kMetaFields = "hoodie.populate.meta.fields";
constexpr const char* kMetadataPartitions = "hoodie.table.metadata.partitions";
constexpr const char* kMetadataInflight = "hoodie.table.metadata.partitions.inflight";
constexpr const char* kBaseFormat = "hoodie.table.base.file.format";

constexpr const char* kEventTimePayload = "org.apache.hudi.common.model.DefaultHoodieRecordPayload";
constexpr const char* kCommitTimePayload =
    "org.apache.hudi.common.model.OverwriteWithLatestAvroPayload";
constexpr const char* kEventTimeStrategy = "eeb8d96f-b1e4-49fd-bbf8-28ac514178e5";
constexpr const char* kCommitTimeStrategy = "ce9acb64-bde0-424c-9b91-f6ebba25356d";
constexpr const char* kPayloadStrategy = "00000000-0000-0000-0000-000000000000";

std::string Checksum(const Properties& properties) {
  const std::string name =
      PropertyOr(properties, "hoodie.database.name") + "." + PropertyOr(properties, kName);
  return std::to_string(crc32(0, name.data(), name.size()));
}

void AddMergeRule(const TableConfig& config, Properties& out) {
  const bool event_time = !config.ordering.empty();
  if (event_time) {
    out[config.version >= 9 ? kOrderingFields : kPrecombineField] = Join(config.ordering, ",");
  }
  if (config.version <= 8) out[kPayloadClass] = event_time ? kEventTimePayload : kCommitTimePayload;
  if (config.version >= 8) {
    out[kMergeModeKey] = event_time ? "EVENT_TIME_ORDERING" : "COMMIT_TIME_ORDERING";
  }
  if (config.version == 6) out[kV6Strategy] = kEventTimeStrategy;
  if (config.version == 8) {
    out["hoodie.record.merge.strategy.id"] = event_time ? kEventTimeStrategy : kCommitTimeStrategy;
  }
}

// Sets `ordering`, or says why the table's rule is none that we know.
std::string ReadMergeRule(const Properties& properties, TableConfig& config) {
  config.ordering =
      SplitList(PropertyOr(properties, kOrderingFields, PropertyOr(properties, kPrecombineField)));
  const std::string mode = PropertyOr(properties, kMergeModeKey);
  const std::string payload = PropertyOr(
      properties, kPayloadClass, PropertyOr(properties, "hoodie.table.legacy.payload.class"));
  const bool is_custom =
      !payload.empty() && payload != kEventTimePayload && payload != kCommitTimePayload;
  if (mode == "COMMIT_TIME_ORDERING" || (mode.empty() && payload == kCommitTimePayload)) {
    config.precombines_logs = config.version == 6 && !config.ordering.empty();
    config.ordering.clear();
  } else if (mode != "EVENT_TIME_ORDERING" && is_custom) {
    return "the custom payload class " + payload + " is not supported";
  } else if (mode != "EVENT_TIME_ORDERING" && !mode.empty()) {
    return "the merge mode " + mode + " is not supported";
  }
  const std::string strategy = PropertyOr(properties, kV6Strategy, kEventTimeStrategy);
  if (mode.empty() && strategy != kEventTimeStrategy && strategy != kCommitTimeStrategy &&
      strategy != kPayloadStrategy) {
    return "the custom record merger " + strategy + " is not supported";
  }
  for (const char* key : {"hoodie.table.partial.update.mode", "hoodie.payload.delete.field",
                          "hoodie.record.merge.property.hoodie.payload.delete.field"}) {
    if (PropertyOr(properties, key).empty()) continue;
    return Concat(key, is_custom ? ", of the payload class " + payload + "," : "",
                  " is not supported");
  }
  return "";
}

Status CheckReadable(const Properties& properties) {
  const std::string format = PropertyOr(properties, kBaseFormat, "PARQUET");
  if (format != "PARQUET") {
    return Unsupported(format == "LANCE" ? "Lance" : format, " base files are not supported");
  }
  if (!PropertyOr(properties, "hoodie.bootstrap.base.path").empty()) {
    return Unsupported("bootstrapped tables (hoodie.bootstrap.base.path) are not supported");
  }
  return Status::OK();
}

void ReadMetadataPartitions(const Properties& properties, TableConfig& config) {
  const std::vector<std::string> built = SplitList(PropertyOr(properties, kMetadataPartitions));
  config.has_metadata_table = std::ranges::count(built, kFilesPartition) > 0;
  std::set<std::string> indexes(built.begin(), built.end());
  for (const std::string& name : SplitList(PropertyOr(properties, kMetadataInflight)))
    indexes.insert(name);
  indexes.erase(kFilesPartition);
  config.metadata_indexes.assign(indexes.begin(), indexes.end());
}

std::string CostlyIndexRefusal(const TableConfig& config) {
  std::vector<std::string> costly = config.metadata_indexes;
  std::erase_if(costly, IsRebuiltBySpark);
  if (costly.empty()) return "";
  return Concat("its metadata table has ", Join(costly, ", "),
                ", which Weir cannot keep current and Spark is slow to rebuild. To give ",
                costly.size() == 1 ? "that" : "those", " up, run ", CallTo("metadata drop"),
                ", whose ", Option("keep_files"), " spares the list of files");
}

std::string UnwritableFeature(const Properties& properties, const TableConfig& config) {
  if (!config.has_meta_columns) return "it has no meta columns";
  if (config.drops_partition_columns) return "it drops its partition columns from its files";
  if (IsTrue(properties, "hoodie.table.cdc.enabled"))
    return "it has CDC enabled (hoodie.table.cdc.enabled)";
  return "";
}

// A global index may update a row where it is, whatever its new time, as the record index does by
// default. The one that Weir names in its own tables moves the row.
bool MayLeaveRowsBehind(const TableConfig& config) {
  return (config.global_key && !config.created_by_weir) ||
         std::ranges::count(config.metadata_indexes, "record_index") > 0;
}

void KeepSureTimeRanges(const Properties& recorded, TableConfig& config) {
  if (!config.created_by_weir && !config.time_partition) {
    TableConfig sure;
    ReadKeyProperties(recorded, sure);
    config.time_ranges = std::move(sure.time_ranges);
    config.first_opaque_partition =
        std::min(config.first_opaque_partition, sure.first_opaque_partition);
  }
  if (!MayLeaveRowsBehind(config)) return;
  config.time_ranges.clear();
  config.first_opaque_partition = config.first_derived_partition;
}

}  // namespace

std::vector<std::string> TableConfig::PartitionTerms() const {
  std::vector<std::string> terms = partition;
  if (time_partition) {
    std::string& term = terms[time_partition->column];
    term = PartitionTerm{term, time_partition->grain}.Text();
  }
  return terms;
}

Properties DroppableProperties(const TableConfig& config) {
  Properties out = {{kTimezone, config.utc_timeline ? "UTC" : "LOCAL"}};
  out.merge(DroppableKeyProperties(config));
  return out;
}

Properties ToProperties(const TableConfig& config) {
  Properties out = DroppableProperties(config);
  out[kName] = config.name;
  out[kChecksum] = Checksum(out);
  out[kType] = config.merge_on_read() ? "MERGE_ON_READ" : "COPY_ON_WRITE";
  out[kVersion] = std::to_string(config.version);
  out[kCreateSchema] = config.create_schema;
  out.merge(KeyProperties(config));
  out[kMetaFields] = "true";
  out[kBaseFormat] = "PARQUET";
  out[kArchiveFolder] = config.archive_folder;
  out["hoodie.timeline.layout.version"] = config.version == 6 ? "1" : "2";
  if (config.version > 6) {
    out["hoodie.timeline.path"] = "timeline";
    out["hoodie.timeline.history.path"] = "history";
    out["hoodie.table.initial.version"] = out[kVersion];
  }
  if (config.version >= 9) out["hoodie.table.format"] = "native";
  AddMergeRule(config, out);
  return out;
}

Result<TableConfig> FromTimelineProperties(const Properties& properties) {
  TableConfig config;
  const std::string version = PropertyOr(properties, kVersion, "0");
  config.version = ParseNumber<int>(version).value_or(0);
  if (config.version != 6 && config.version != 8 && config.version != 9) {
    return Unsupported("table version ", version, " is not supported; Weir handles 6, 8 and 9");
  }
  config.archive_folder = PropertyOr(properties, kArchiveFolder, config.archive_folder);
  return config;
}

Result<TableConfig> FromProperties(const Properties& properties) {
  ARROW_ASSIGN_OR_RAISE(TableConfig config, FromTimelineProperties(properties));
  ARROW_RETURN_NOT_OK(CheckReadable(properties));
  config.properties = std::make_shared<const Properties>(properties);
  config.merge_refusal = ReadMergeRule(properties, config);
  config.name = PropertyOr(properties, kName);
  config.database = PropertyOr(properties, "hoodie.database.name");
  config.type = PropertyOr(properties, kType) == "MERGE_ON_READ" ? TableType::kMergeOnRead
                                                                 : TableType::kCopyOnWrite;
  config.has_meta_columns = ToLower(PropertyOr(properties, kMetaFields)) != "false";
  config.utc_timeline = PropertyOr(properties, kTimezone) == "UTC";
  config.create_schema = PropertyOr(properties, kCreateSchema);
  config.is_beside_spark = PropertyOr(properties, kOtherWritersKey) == "locked";
  ReadMetadataPartitions(properties, config);
  const std::string key_refusal = ReadKeyProperties(properties, config);
  // What cannot be helped comes first.
  for (const std::string& refusal : {config.merge_refusal, UnwritableFeature(properties, config),
                                     key_refusal, CostlyIndexRefusal(config)}) {
    if (config.write_refusal.empty()) config.write_refusal = refusal;
  }
  return config;
}

Result<TableConfig> FromProperties(const Properties& recorded, Properties conventions,
                                   bool is_own) {
  std::erase_if(conventions, [](const auto& convention) { return convention.second.empty(); });
  if (RecordsMergeRule(recorded)) conventions.erase(kMergeModeKey);
  Properties all = recorded;
  all.merge(conventions);
  ARROW_ASSIGN_OR_RAISE(TableConfig config, FromProperties(all));
  config.created_by_weir = is_own;
  if (is_own) config.bucket_hash = BucketHash::kOfHudi1;
  // A convention is checked on some rows, but a read that skips files must be right for all.
  const auto is_convention = [&](const char* key) {
    return all.contains(key) && !recorded.contains(key);
  };
  config.buckets_hold &= !is_convention(kIndexTypeKey) && !is_convention(kBucketsKey);
  config.key_text_is_known &= !is_convention(kComplexEncodingKey);
  if (!is_own && (is_convention(kHiveStyleKey) || is_convention(kUrlEncodeKey)))
    config.first_derived_partition = config.first_opaque_partition = 0;
  config.has_lost_time_partition = config.time_partition && is_convention(kTypedPartitionsKey);
  KeepSureTimeRanges(recorded, config);
  return config;
}

bool IsRebuiltBySpark(std::string_view metadata_partition) {
  return metadata_partition == "column_stats" || metadata_partition == "partition_stats" ||
         metadata_partition == "bloom_filters";
}

std::vector<std::string> UnlistMetadataIn(Properties& properties, bool keeps_files) {
  TableConfig config;
  ReadMetadataPartitions(properties, config);
  if (config.has_metadata_table && !keeps_files)
    config.metadata_indexes.emplace_back(kFilesPartition);
  properties[kMetadataPartitions] = config.has_metadata_table && keeps_files ? kFilesPartition : "";
  properties[kMetadataInflight] = "";
  return config.metadata_indexes;
}

bool RecordsMergeRule(const Properties& properties) {
  return properties.contains(kMergeModeKey) || properties.contains(kPayloadClass);
}

bool HasValidChecksum(const Properties& properties) {
  const std::string expected = Checksum(properties);
  return properties.contains(kName) && PropertyOr(properties, kChecksum, expected) == expected;
}

}  // namespace weir::hudi
