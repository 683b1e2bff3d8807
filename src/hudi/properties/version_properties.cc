#include "hudi/properties/version_properties.h"

#include "base/text.h"
#include "config/conventions.h"

namespace weir::hudi {
namespace {

// Empty if there is none.
std::string ObstacleToVersion(const TableConfig& config, std::string_view generator, int version) {
  if (config.ordering.size() > 1 && version < 9)
    return "only version 9 can have several ordering columns";
  if (config.key.size() == 1 && (generator == "COMPLEX" || config.named_key_parts) &&
      config.named_key_parts != (version == 9)) {
    return Concat("Hudi would then spell the record keys ",
                  config.named_key_parts ? "without" : "with", " the name of the key column ",
                  config.key[0], ", and so store each updated row twice");
  }
  if (config.version != 6 && version != 6) return "";
  if (generator == "CUSTOM")
    return "version 6 records the partition columns of Hudi's custom key generator in another way";
  if (config.buckets && config.bucket_hash != BucketHash::kOfHudi1) {
    return Concat("Hudi 0.15 may have put some keys in other buckets than Hudi 1.x would (",
                  kBucketHashKey, ")");
  }
  return "";
}

}  // namespace

Result<Properties> PropertiesForVersion(const TableConfig& config, Properties recorded,
                                        int version) {
  // Weir's partition by time names its generator in the same way on every version.
  const std::string_view type = config.time_partition ? "" : RecordedGeneratorType(recorded);
  if (const std::string obstacle = ObstacleToVersion(config, type, version); !obstacle.empty()) {
    return Unsupported("the table cannot change to version ", version, ", since ", obstacle,
                       "; copy its rows to a new table");
  }
  // A table in which the later write wins may name an ordering column too, as its Spark jobs do.
  const std::string named_ordering =
      PropertyOr(recorded, "hoodie.table.ordering.fields",
                 PropertyOr(recorded, "hoodie.table.precombine.field"));
  TableConfig changed = config;
  changed.version = version;
  const Properties of_new_table = ToProperties(changed);
  for (const char* key :
       {"hoodie.table.version", "hoodie.table.initial.version", "hoodie.timeline.layout.version",
        "hoodie.timeline.path", "hoodie.timeline.history.path", "hoodie.table.format",
        "hoodie.table.ordering.fields", "hoodie.table.precombine.field",
        "hoodie.compaction.payload.class", "hoodie.table.legacy.payload.class",
        "hoodie.compaction.record.merger.strategy", "hoodie.record.merge.strategy.id",
        "hoodie.table.index.defs.path", kMergeModeKey}) {
    recorded.erase(key);
    if (const auto found = of_new_table.find(key); found != of_new_table.end())
      recorded.insert(*found);
  }
  if (!named_ordering.empty()) {
    recorded.emplace(
        version == 9 ? "hoodie.table.ordering.fields" : "hoodie.table.precombine.field",
        named_ordering);
  }
  if (config.time_partition) {
    recorded.merge(DroppableKeyProperties(changed));
  } else {
    RestateGenerator(version, recorded);
  }
  return recorded;
}

}  // namespace weir::hudi
