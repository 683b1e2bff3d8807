#include <algorithm>

#include "base/text.h"
#include "config/conventions.h"
#include "hudi/keys/time_folders.h"
#include "hudi/keys/time_ranges.h"
#include "hudi/properties/table_config.h"
#include "schema/table_schema.h"

namespace weir::hudi {
namespace {

constexpr const char* kKeyFields = "hoodie.table.recordkey.fields";
constexpr const char* kPartitionFields = "hoodie.table.partition.fields";
constexpr const char* kGeneratorClass = "hoodie.table.keygenerator.class";
constexpr const char* kGeneratorType = "hoodie.table.keygenerator.type";
constexpr const char* kDropPartitionColumns = "hoodie.datasource.write.drop.partition.columns";
constexpr const char* kBareComplexKey = "hoodie.write.complex.keygen.new.encoding";
constexpr const char* kInitialVersion = "hoodie.table.initial.version";
constexpr const char* kAutoUpgrade = "hoodie.write.auto.upgrade";

struct KeyGenerator {
  std::string_view type;
  std::string_view class_stem;
};
constexpr KeyGenerator kSimple{"SIMPLE", "Simple"};
constexpr KeyGenerator kComplex{"COMPLEX", "Complex"};
constexpr KeyGenerator kNonPartitioned{"NON_PARTITION", "Nonpartitioned"};
constexpr KeyGenerator kTimeBased{"TIMESTAMP", "TimestampBased"};
constexpr KeyGenerator kCustom{"CUSTOM", "Custom"};

std::string ClassOf(const KeyGenerator& generator) {
  return Concat("org.apache.hudi.keygen.", generator.class_stem, "KeyGenerator");
}

// The one that Hudi infers, so that a Spark job which names none agrees with us. For a partition by
// time it is the only one that takes any number of key and partition columns.
const KeyGenerator& InferredGenerator(const TableConfig& config) {
  if (config.partition.empty()) return kNonPartitioned;
  if (config.time_partition) return kCustom;
  return config.key.size() <= 1 && config.partition.size() == 1 ? kSimple : kComplex;
}

bool HasOneFieldComplexKey(const TableConfig& config) {
  return config.key.size() == 1 && &InferredGenerator(config) == &kComplex;
}

// Null if it is not one of Hudi's own.
const KeyGenerator* FindGenerator(const std::string& stored) {
  for (const KeyGenerator* known : {&kSimple, &kComplex, &kNonPartitioned, &kTimeBased, &kCustom}) {
    const std::string stem = Concat("org.apache.hudi.keygen.", known->class_stem);
    if (stored == known->type || stored == Concat(known->type, "_AVRO") ||
        stored == stem + "KeyGenerator" || stored == stem + "AvroKeyGenerator") {
      return known;
    }
  }
  return nullptr;
}

const KeyGenerator* RecordedGenerator(const Properties& recorded) {
  return FindGenerator(PropertyOr(recorded, kGeneratorType, PropertyOr(recorded, kGeneratorClass)));
}

// Spark tests a filter on a partition field against the folder's name alone, and so loses rows if
// that field is a time. So readers are told that the table is partitioned by its meta column, whose
// value the path is, and writers get the true fields as a stored option.
Properties TimePartitionProperties(const TableConfig& config, const TimePartition& time) {
  std::vector<std::string> fields = config.partition;
  for (size_t i = 0; i < fields.size(); ++i)
    fields[i] += i == time.column ? ":TIMESTAMP" : ":SIMPLE";
  const auto setting = [](std::string_view name) { return Concat(kTimeSettingPrefix, name); };
  Properties out = {
      {kTypedPartitionsKey, Join(fields, ",")},
      {setting("timestamp.type"), "SCALAR"},
      {setting("timestamp.scalar.time.unit"), time.is_of_dates ? "DAYS" : "MICROSECONDS"},
      {setting("output.dateformat"), std::string(PatternOfGrain(time.grain))},
      {setting("timezone"), "UTC"},
      // The row writer gives the generator a timestamp in a form that it refuses.
      {"hoodie.datasource.write.row.writer.enable", "false"},
      // Hudi goes by the class if there is one. hudi-rs takes the meta column as a partition field
      // only from this type.
      {kGeneratorClass, ClassOf(kCustom)},
      {kGeneratorType, std::string(kTimeBased.type)}};
  // The upgrade from this version would make the true fields those of readers too.
  if (config.version == 6) out[kAutoUpgrade] = "false";
  return out;
}

// The reverse. It gives `config` the fields with their types.
void ReadTimePartition(const Properties& properties, TableConfig& config) {
  if (PropertyOr(properties, kPartitionFields) != schema::kPartitionPathColumn) return;
  const std::vector<std::string> fields = SplitList(PropertyOr(properties, kTypedPartitionsKey));
  const auto time = std::ranges::find_if(
      fields, [](const std::string& field) { return field.ends_with(":TIMESTAMP"); });
  const std::optional<TimeGrain> grain =
      GrainOfPattern(TimeSetting(properties, "output.dateformat"));
  if (time == fields.end() || !grain) return;
  config.time_partition = {static_cast<size_t>(time - fields.begin()), *grain,
                           TimeSetting(properties, "timestamp.scalar.time.unit") == "DAYS"};
  config.partition = fields;
}

// The custom generator's fields are `name:SIMPLE` or `name:TIMESTAMP`, but version 6 keeps only the
// names.
std::string ReadPartitioning(const Properties& properties, const KeyGenerator* generator,
                             TableConfig& config) {
  config.hive_style_partitions = IsTrue(properties, kHiveStyleKey);
  config.url_encode_partitions = IsTrue(properties, kUrlEncodeKey);
  config.drops_partition_columns = IsTrue(properties, kDropPartitionColumns);
  config.slashes_dates = IsTrue(properties, kSlashedDatesKey);
  const bool is_plain = properties.contains(kHiveStyleKey) && properties.contains(kUrlEncodeKey) &&
                        (generator == &kSimple || generator == &kComplex) &&
                        !config.slashes_dates &&
                        std::ranges::none_of(properties, [](const auto& property) {
                          return property.first.ends_with("timebased.output.dateformat");
                        });
  config.slashes_dates &= generator == &kCustom || config.partition.size() == 1;
  const std::vector<std::string> supplied =
      SplitList(ToLower(PropertyOr(properties, kTypedPartitionsKey)));
  std::string refusal;
  config.time_folders.resize(config.partition.size());
  config.time_ranges.resize(config.partition.size());
  for (size_t i = config.partition.size(); i-- > 0;) {
    std::string& field = config.partition[i];
    const std::string typed = ToLower(field);
    field = field.substr(0, field.find(':'));
    const bool is_derived = !is_plain && (!typed.ends_with(":simple") || config.slashes_dates);
    const bool is_supplied =
        typed == ToLower(field) && std::ranges::count(supplied, typed + ":timestamp") > 0;
    const bool is_time = generator == &kTimeBased ||
                         (generator == &kCustom && (typed.ends_with(":timestamp") || is_supplied));
    // A column that the files lack has the folder's name for its value.
    if (is_time && !config.drops_partition_columns) {
      if (std::optional<TimeRanges> ranges = TimeRanges::Make(properties))
        config.time_ranges[i] = std::make_shared<TimeRanges>(std::move(*ranges));
    }
    if (is_derived) config.first_derived_partition = i;
    if (is_derived && config.time_ranges[i] == nullptr) config.first_opaque_partition = i;
    if (!is_time) continue;
    Result<TimeFolders> folders = TimeFolders::Make(
        properties, config.spark_zone.value_or(TimeZone()), config.timestamps_are_text);
    if (folders.ok()) config.time_folders[i] = std::make_shared<TimeFolders>(std::move(*folders));
    refusal = folders.status().message();
  }
  return refusal;
}

std::string ReadKeyEncoding(const Properties& properties, const KeyGenerator& generator,
                            TableConfig& config) {
  config.named_key_parts = config.key.size() > 1;
  if (config.key.size() > 1 && &generator == &kTimeBased)
    return "its timestamp key generator has several key columns";
  if (config.key.size() > 1 || &generator != &kComplex) return "";
  const std::string recorded = PropertyOr(properties, kComplexEncodingKey);
  const bool bare =
      recorded.empty() ? IsTrue(properties, kBareComplexKey) : recorded == "VALUE_ONLY";
  config.named_key_parts = !bare;
  // A table that was upgraded to version 9 keeps the keys that it had.
  const bool began_named = PropertyOr(properties, kInitialVersion) == "9";
  config.lacks_key_encoding =
      recorded.empty() && (config.version < 9 ? !bare : !began_named || bare);
  return "";
}

std::string ReadBuckets(const Properties& properties, TableConfig& config) {
  if (PropertyOr(properties, kIndexTypeKey) != "BUCKET") return "";
  config.buckets = ParseNumber<int>(PropertyOr(properties, kBucketsKey));
  config.hash_fields = SplitList(PropertyOr(properties, kHashFieldsKey));
  if (config.hash_fields == config.key) config.hash_fields.clear();
  const std::string release = PropertyOr(properties, kBucketHashKey);
  if (release == "0.15") config.bucket_hash = BucketHash::kOfHudi0;
  if (release.empty() && config.version == 6) config.bucket_hash = BucketHash::kOfEither;

  std::string refusal;
  if (config.buckets < 1) {
    config.buckets.reset();
    refusal = "it does not record how many buckets it has; give the Spark job's number with " +
              Option("buckets");
  }
  if (PropertyOr(properties, "hoodie.index.bucket.engine", "SIMPLE") != "SIMPLE" ||
      !PropertyOr(properties, "hoodie.bucket.index.partition.expressions").empty()) {
    refusal = "its bucket index uses consistent hashing, or a number for each partition";
  }
  for (const std::string& field : config.hash_fields) {
    if (std::ranges::count(config.key, field) == 0)
      refusal =
          Concat("its buckets are by ", field, ", which is no key column; check ", kHashFieldsKey);
  }
  config.buckets_hold = refusal.empty() && config.hash_fields.empty();
  return refusal;
}

}  // namespace

void CompleteNewConfig(TableConfig& config) {
  config.named_key_parts =
      config.key.size() > 1 || (HasOneFieldComplexKey(config) && config.version >= 9);
  config.key_text_is_known = !config.key.empty();
  if (config.time_partition) ReadKeyProperties(ToProperties(config), config);
}

Properties KeyProperties(const TableConfig& config) {
  Properties out = {{kHiveStyleKey, config.hive_style_partitions ? "true" : "false"},
                    {kUrlEncodeKey, config.url_encode_partitions ? "true" : "false"},
                    {kDropPartitionColumns, "false"}};
  if (!config.key.empty()) out[kKeyFields] = Join(config.key, ",");
  if (config.time_partition) {
    out[kPartitionFields] = schema::kPartitionPathColumn;
    out.merge(TimePartitionProperties(config, *config.time_partition));
    return out;
  }
  if (!config.partition.empty()) out[kPartitionFields] = Join(config.partition, ",");
  const KeyGenerator& generator = InferredGenerator(config);
  if (config.version == 6) {
    out[kGeneratorClass] = ClassOf(generator);
  } else {
    out[kGeneratorType] = generator.type;
  }
  return out;
}

Properties DroppableKeyProperties(const TableConfig& config) {
  Properties out;
  if (config.buckets)
    out = {{kIndexTypeKey, "BUCKET"}, {kBucketsKey, std::to_string(*config.buckets)}};
  if (config.global_key) out[kIndexTypeKey] = "GLOBAL_SIMPLE";
  if (config.time_partition) out.merge(TimePartitionProperties(config, *config.time_partition));
  if (HasOneFieldComplexKey(config) && !config.named_key_parts) {
    // Only bare keys suit every release that opens this table version. Hudi 1.2 needs all three
    // keys to follow suit: an upgrade to version 9 would change the encoding and duplicate rows.
    out[kBareComplexKey] = "true";
    out["hoodie.write.complex.keygen.validation.enable"] = "false";
    out[kAutoUpgrade] = "false";
  }
  return out;
}

std::string_view RecordedGeneratorType(const Properties& recorded) {
  const KeyGenerator* generator = RecordedGenerator(recorded);
  return generator != nullptr ? generator->type : "";
}

void RestateGenerator(int version, Properties& recorded) {
  const KeyGenerator* generator = RecordedGenerator(recorded);
  if (generator == nullptr) return;
  if (version == 6) {
    recorded.erase(kGeneratorType);
    recorded.emplace(kGeneratorClass, ClassOf(*generator));
  } else {
    recorded.erase(kGeneratorClass);
    recorded.emplace(kGeneratorType, generator->type);
  }
}

std::string ReadKeyProperties(const Properties& properties, TableConfig& config) {
  config.key = SplitList(PropertyOr(properties, kKeyFields));
  config.partition = SplitList(PropertyOr(properties, kPartitionFields));
  ReadTimePartition(properties, config);
  const std::string index = ToLower(PropertyOr(properties, kIndexTypeKey));
  config.global_key = index.starts_with("global_") || index == "record_index";
  config.timestamps_are_text = IsTrue(properties, kTimestampTextKey);
  config.has_sql_timestamp_paths = IsTrue(properties, kSqlPathsKey);
  if (properties.contains(kSparkZoneKey))
    config.spark_zone = TimeZone::Find(PropertyOr(properties, kSparkZoneKey));
  const std::string stored =
      PropertyOr(properties, kGeneratorType,
                 PropertyOr(properties, kGeneratorClass, InferredGenerator(config).type));
  const KeyGenerator* generator = config.time_partition ? &kCustom : FindGenerator(stored);

  std::string refusal;
  if (generator == nullptr) {
    refusal = Concat("its key generator ", PropertyOr(properties, kGeneratorClass, stored),
                     " is not supported");
  } else if (!config.key.empty()) {
    refusal = ReadKeyEncoding(properties, *generator, config);
  }
  config.key_text_is_known = !config.key.empty() && refusal.empty() && !config.lacks_key_encoding;
  for (const std::string& other :
       {ReadPartitioning(properties, generator, config), ReadBuckets(properties, config)}) {
    if (refusal.empty()) refusal = other;
  }
  return refusal;
}

}  // namespace weir::hudi
