#pragma once

#include <map>
#include <string>

// The names of what a writer must know of a table that Weir did not create, and that Hudi may not
// record. Each is an option, and a key among the conventions that the table remembers.
namespace weir::inline config {

using Conventions = std::map<std::string, std::string, std::less<>>;

constexpr const char* kOtherWritersKey = "weir.other.writers";
constexpr const char* kSparkZoneKey = "weir.spark.timezone";
constexpr const char* kBucketHashKey = "weir.bucket.hash.release";
constexpr const char* kSqlPathsKey = "weir.spark.sql.timestamp.paths";
constexpr const char* kHashFieldsKey = "hoodie.bucket.index.hash.field";
constexpr const char* kComplexEncodingKey = "hoodie.table.complex.keygenerator.encoding";
constexpr const char* kTimestampTextKey =
    "hoodie.datasource.write.keygenerator.consistent.logical.timestamp.enabled";
constexpr const char* kSlashedDatesKey =
    "hoodie.datasource.write.slash.separated.date.partitioning";
constexpr const char* kTimeSettingPrefix = "hoodie.keygen.timebased.";
constexpr const char* kOldTimeSettingPrefix = "hoodie.deltastreamer.keygen.timebased.";

// These come from options that also shape a new table.
constexpr const char* kIndexTypeKey = "hoodie.index.type";
constexpr const char* kBucketsKey = "hoodie.bucket.index.num.buckets";
constexpr const char* kTypedPartitionsKey = "hoodie.datasource.write.partitionpath.field";
constexpr const char* kMergeModeKey = "hoodie.record.merge.mode";
constexpr const char* kHiveStyleKey = "hoodie.datasource.write.hive_style_partitioning";
constexpr const char* kUrlEncodeKey = "hoodie.datasource.write.partitionpath.urlencode";

}  // namespace weir::inline config
