#include "format/table_config.h"

#include <arrow/util/crc32.h>

#include <algorithm>

#include "base/text.h"

namespace weir {
namespace {

constexpr const char* kName = "hoodie.table.name";
constexpr const char* kType = "hoodie.table.type";
constexpr const char* kVersion = "hoodie.table.version";
constexpr const char* kChecksum = "hoodie.table.checksum";
constexpr const char* kCreateSchema = "hoodie.table.create.schema";
constexpr const char* kKeyFields = "hoodie.table.recordkey.fields";
constexpr const char* kPartitionFields = "hoodie.table.partition.fields";
constexpr const char* kPrecombineField = "hoodie.table.precombine.field";
constexpr const char* kOrderingFields = "hoodie.table.ordering.fields";
constexpr const char* kGeneratorClass = "hoodie.table.keygenerator.class";
constexpr const char* kGeneratorType = "hoodie.table.keygenerator.type";
constexpr const char* kHiveStyle = "hoodie.datasource.write.hive_style_partitioning";
constexpr const char* kUrlEncode = "hoodie.datasource.write.partitionpath.urlencode";
constexpr const char* kDropPartitionColumns = "hoodie.datasource.write.drop.partition.columns";
constexpr const char* kPayloadClass = "hoodie.compaction.payload.class";
constexpr const char* kMergeMode = "hoodie.record.merge.mode";
constexpr const char* kV6Strategy = "hoodie.compaction.record.merger.strategy";
constexpr const char* kArchiveFolder = "hoodie.archivelog.folder";
constexpr const char* kTimezone = "hoodie.table.timeline.timezone";
constexpr const char* kMetaFields = "hoodie.populate.meta.fields";
constexpr const char* kBaseFormat = "hoodie.table.base.file.format";
constexpr const char* kIndexType = "hoodie.index.type";
constexpr const char* kBuckets = "hoodie.bucket.index.num.buckets";
constexpr const char* kBareComplexKey = "hoodie.write.complex.keygen.new.encoding";

constexpr const char* kEventTimePayload = "org.apache.hudi.common.model.DefaultHoodieRecordPayload";
constexpr const char* kCommitTimePayload =
    "org.apache.hudi.common.model.OverwriteWithLatestAvroPayload";
constexpr const char* kEventTimeStrategy = "eeb8d96f-b1e4-49fd-bbf8-28ac514178e5";
constexpr const char* kCommitTimeStrategy = "ce9acb64-bde0-424c-9b91-f6ebba25356d";
constexpr const char* kPayloadStrategy = "00000000-0000-0000-0000-000000000000";

struct KeyGenerator {
  std::string_view type;
  std::string_view class_stem;
};
constexpr KeyGenerator kSimple{"SIMPLE", "Simple"};
constexpr KeyGenerator kComplex{"COMPLEX", "Complex"};
constexpr KeyGenerator kNonPartitioned{"NON_PARTITION", "Nonpartitioned"};

// The one that Hudi infers, so that a Spark job which names none agrees with us.
const KeyGenerator& InferredGenerator(const TableConfig& config) {
  if (config.partition.empty()) return kNonPartitioned;
  return config.key.size() == 1 && config.partition.size() == 1 ? kSimple : kComplex;
}

bool HasOneFieldComplexKey(const TableConfig& config) {
  return config.key.size() == 1 && &InferredGenerator(config) == &kComplex;
}

std::string Checksum(const Properties& properties) {
  const std::string name =
      PropertyOr(properties, "hoodie.database.name") + "." + PropertyOr(properties, kName);
  return std::to_string(arrow::internal::crc32(0, name.data(), name.size()));
}

const char* BoolText(bool value) { return value ? "true" : "false"; }

void AddMergeRule(const TableConfig& config, Properties& out) {
  const bool event_time = !config.ordering.empty();
  if (event_time) {
    out[config.version >= 9 ? kOrderingFields : kPrecombineField] = Join(config.ordering, ",");
  }
  if (config.version <= 8) out[kPayloadClass] = event_time ? kEventTimePayload : kCommitTimePayload;
  if (config.version >= 8) {
    out[kMergeMode] = event_time ? "EVENT_TIME_ORDERING" : "COMMIT_TIME_ORDERING";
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
  const std::string mode = PropertyOr(properties, kMergeMode);
  const std::string payload = PropertyOr(
      properties, kPayloadClass, PropertyOr(properties, "hoodie.table.legacy.payload.class"));
  const bool is_custom =
      !payload.empty() && payload != kEventTimePayload && payload != kCommitTimePayload;
  if (mode == "COMMIT_TIME_ORDERING" || (mode.empty() && payload == kCommitTimePayload)) {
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

std::string StoredGenerator(const Properties& properties, const TableConfig& config) {
  return PropertyOr(properties, kGeneratorType,
                    PropertyOr(properties, kGeneratorClass, InferredGenerator(config).type));
}

bool IsGenerator(const std::string& stored, const KeyGenerator& generator) {
  return stored == generator.type || stored == Concat(generator.type, "_AVRO") ||
         stored == Concat("org.apache.hudi.keygen.", generator.class_stem, "KeyGenerator") ||
         stored == Concat("org.apache.hudi.keygen.", generator.class_stem, "AvroKeyGenerator");
}

void ReadPartitioning(const Properties& properties, TableConfig& config) {
  config.partition = SplitList(PropertyOr(properties, kPartitionFields));
  config.hive_style_partitions = IsTrue(properties, kHiveStyle);
  config.url_encode_partitions = IsTrue(properties, kUrlEncode);
  config.drops_partition_columns = IsTrue(properties, kDropPartitionColumns);
  const std::string generator = StoredGenerator(properties, config);
  const bool is_plain = properties.contains(kHiveStyle) && properties.contains(kUrlEncode) &&
                        (IsGenerator(generator, kSimple) || IsGenerator(generator, kComplex)) &&
                        std::ranges::none_of(properties, [](const auto& property) {
                          return property.first.ends_with("timebased.output.dateformat") ||
                                 (property.first.ends_with("slash.separated.date.partitioning") &&
                                  ToLower(property.second) == "true");
                        });
  // The custom generator's fields are `name:SIMPLE` or `name:TIMESTAMP`, except in version 6.
  for (size_t i = config.partition.size(); i-- > 0;) {
    std::string& field = config.partition[i];
    if (!is_plain && !ToLower(field).ends_with(":simple")) config.first_derived_partition = i;
    field = field.substr(0, field.find(':'));
  }
}

// Sets `named_key_parts`, or says why we cannot be sure to make the keys that the table has.
std::string ReadKeyEncoding(const Properties& properties, TableConfig& config) {
  if (config.key.empty()) return "it has no key columns (automatic keys)";
  const std::string stored = StoredGenerator(properties, config);
  const auto is = [&](const KeyGenerator& generator) { return IsGenerator(stored, generator); };
  if (!is(kSimple) && !is(kComplex) && !is(kNonPartitioned)) {
    return "its key generator " + stored + " is not supported";
  }
  config.named_key_parts = config.key.size() > 1;
  if (config.key.size() > 1 || !is(kComplex)) return "";
  const std::string recorded = PropertyOr(properties, "hoodie.table.complex.keygenerator.encoding");
  const bool bare = recorded == "VALUE_ONLY" || IsTrue(properties, kBareComplexKey);
  config.named_key_parts = !bare;
  // A table that was upgraded to version 9 keeps the keys that it had.
  const bool began_named = PropertyOr(properties, "hoodie.table.initial.version") == "9";
  if (!recorded.empty() || (config.version < 9 ? bare : began_named && !bare)) return "";
  return "it does not record how its one-field complex key is encoded";
}

std::string ReadBuckets(const Properties& properties, TableConfig& config) {
  if (PropertyOr(properties, kIndexType) != "BUCKET") return "";
  config.buckets = ParseNumber<int>(PropertyOr(properties, kBuckets));
  const auto hashed = SplitList(PropertyOr(properties, "hoodie.bucket.index.hash.field"));
  if (config.buckets < 1 || (!hashed.empty() && hashed != config.key) ||
      PropertyOr(properties, "hoodie.index.bucket.engine", "SIMPLE") != "SIMPLE") {
    config.buckets_hold = false;
    return "its bucket index is not a simple one over the whole key";
  }
  return "";
}

std::string UnwritableFeature(const Properties& properties, const TableConfig& config) {
  if (!PropertyOr(properties, "hoodie.table.metadata.partitions").empty() ||
      !PropertyOr(properties, "hoodie.table.metadata.partitions.inflight").empty()) {
    return "it has a live metadata table, and Hudi would not see a commit that bypassed it. Write "
           "to the table once from Spark with hoodie.metadata.enable=false, and keep that option";
  }
  if (!config.has_meta_columns) return "it has no meta columns";
  if (config.drops_partition_columns) return "it drops its partition columns from its files";
  if (IsTrue(properties, "hoodie.table.cdc.enabled")) return "it has CDC enabled";
  return "";
}

}  // namespace

void CompleteNewConfig(TableConfig& config) {
  config.named_key_parts =
      config.key.size() > 1 || (HasOneFieldComplexKey(config) && config.version >= 9);
}

Properties DroppableProperties(const TableConfig& config) {
  Properties out = {{kTimezone, config.utc_timeline ? "UTC" : "LOCAL"}};
  if (config.buckets) {
    out[kIndexType] = "BUCKET";
    out[kBuckets] = std::to_string(*config.buckets);
  }
  if (config.global_key) out[kIndexType] = "GLOBAL_SIMPLE";
  if (HasOneFieldComplexKey(config) && !config.named_key_parts) {
    // Only bare keys suit every release that opens this table version. Hudi 1.2 needs all three
    // keys to follow suit: an upgrade to version 9 would change the encoding and duplicate rows.
    out[kBareComplexKey] = "true";
    out["hoodie.write.complex.keygen.validation.enable"] = "false";
    out["hoodie.write.auto.upgrade"] = "false";
  }
  return out;
}

Properties ToProperties(const TableConfig& config) {
  Properties out = DroppableProperties(config);
  out[kName] = config.name;
  out[kChecksum] = Checksum(out);
  out[kType] = config.merge_on_read() ? "MERGE_ON_READ" : "COPY_ON_WRITE";
  out[kVersion] = std::to_string(config.version);
  out[kCreateSchema] = config.create_schema;
  out[kKeyFields] = Join(config.key, ",");
  if (!config.partition.empty()) out[kPartitionFields] = Join(config.partition, ",");
  out[kHiveStyle] = BoolText(config.hive_style_partitions);
  out[kUrlEncode] = BoolText(config.url_encode_partitions);
  out[kDropPartitionColumns] = "false";
  out[kMetaFields] = "true";
  out[kBaseFormat] = "PARQUET";
  out[kArchiveFolder] = config.archive_folder;
  out["hoodie.timeline.layout.version"] = config.version == 6 ? "1" : "2";
  const KeyGenerator& generator = InferredGenerator(config);
  if (config.version == 6) {
    out[kGeneratorClass] = Concat("org.apache.hudi.keygen.", generator.class_stem, "KeyGenerator");
  } else {
    out[kGeneratorType] = generator.type;
    out["hoodie.timeline.path"] = "timeline";
    out["hoodie.timeline.history.path"] = "history";
    out["hoodie.table.initial.version"] = out[kVersion];
  }
  if (config.version >= 9) out["hoodie.table.format"] = "native";
  AddMergeRule(config, out);
  return out;
}

Result<TableConfig> FromProperties(const Properties& properties) {
  TableConfig config;
  const std::string version = PropertyOr(properties, kVersion, "0");
  config.version = ParseNumber<int>(version).value_or(0);
  if (config.version != 6 && config.version != 8 && config.version != 9) {
    return Unsupported("table version ", version, " is not supported; Weir handles 6, 8 and 9");
  }
  ARROW_RETURN_NOT_OK(CheckReadable(properties));
  config.merge_refusal = ReadMergeRule(properties, config);
  config.name = PropertyOr(properties, kName);
  config.database = PropertyOr(properties, "hoodie.database.name");
  config.type = PropertyOr(properties, kType) == "MERGE_ON_READ" ? TableType::kMergeOnRead
                                                                 : TableType::kCopyOnWrite;
  config.key = SplitList(PropertyOr(properties, kKeyFields));
  config.global_key = PropertyOr(properties, kIndexType).starts_with("GLOBAL_");
  ReadPartitioning(properties, config);
  config.has_meta_columns = ToLower(PropertyOr(properties, kMetaFields)) != "false";
  config.archive_folder = PropertyOr(properties, kArchiveFolder, config.archive_folder);
  config.utc_timeline = PropertyOr(properties, kTimezone) == "UTC";
  config.create_schema = PropertyOr(properties, kCreateSchema);
  const std::string key_refusal = ReadKeyEncoding(properties, config);
  config.key_text_is_known = key_refusal.empty();
  for (const std::string& refusal : {config.merge_refusal, UnwritableFeature(properties, config),
                                     key_refusal, ReadBuckets(properties, config)}) {
    if (config.write_refusal.empty()) config.write_refusal = refusal;
  }
  return config;
}

bool HasValidChecksum(const Properties& properties) {
  const std::string expected = Checksum(properties);
  return properties.contains(kName) && PropertyOr(properties, kChecksum, expected) == expected;
}

}  // namespace weir
