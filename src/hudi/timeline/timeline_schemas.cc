#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "hudi/timeline/timeline_record.h"

namespace weir::hudi {
namespace {

using nlohmann::json;

// Builds one schema, in which a record is defined once and named after that.
class SchemaBuilder {
 public:
  json Build(RecordType type) {
    switch (type) {
      case RecordType::kCommit:
        return Commit(false);
      case RecordType::kReplaceCommit:
        return Commit(true);
      case RecordType::kCompactionPlan:
        return CompactionPlan();
      case RecordType::kReplacePlan:
        return ReplacePlan();
      case RecordType::kCleanPlan:
        return CleanPlan();
      case RecordType::kClean:
        return Clean();
      case RecordType::kRollbackPlan:
        return RollbackPlan();
      case RecordType::kRollback:
        return Rollback();
      case RecordType::kRestorePlan:
        return RestorePlan();
      case RecordType::kRestore:
        return Restore();
      case RecordType::kSavepoint:
        return Savepoint();
      case RecordType::kArchiveEntry:
        return ArchiveEntry();
      case RecordType::kHistoryInstant:
        break;
    }
    return Record("HoodieLSMTimelineInstant",
                  {Optional("instantTime completionTime action", Text()),
                   Optional("metadata plan", "bytes"), Required("version", "int")});
  }

 private:
  using Fields = std::vector<json>;

  static json Text() { return {{"type", "string"}, {"avro.java.string", "String"}}; }
  static json ArrayOf(const json& items) { return {{"type", "array"}, {"items", items}}; }
  static json MapOf(const json& values) {
    return {{"type", "map"}, {"values", values}, {"avro.java.string", "String"}};
  }

  // `names` are separated by spaces.
  static Fields Required(std::string_view names, const json& type) {
    Fields fields;
    for (const std::string& name : Split(names, ' '))
      fields.push_back({{"name", name}, {"type", type}});
    return fields;
  }

  static Fields Optional(std::string_view names, const json& type) {
    Fields fields = Required(names, json::array({"null", type}));
    for (json& field : fields) field["default"] = nullptr;
    return fields;
  }

  static Fields Number(std::string_view name) {
    Fields fields = Required(name, json::array({"int", "null"}));
    fields[0]["default"] = 1;
    return fields;
  }

  static Fields Version() { return Number("version"); }
  static Fields Extra() { return Optional("extraMetadata", MapOf(Text())); }

  // The parts of a braced list are evaluated in order, so the definition comes first.
  json Record(const std::string& name, std::initializer_list<Fields> parts) {
    if (!defined_.insert(name).second) return name;
    Fields fields;
    for (const Fields& part : parts) fields.insert(fields.end(), part.begin(), part.end());
    return {{"type", "record"},
            {"name", name},
            {"namespace", "org.apache.hudi.avro.model"},
            {"fields", fields}};
  }

  json Commit(bool replaces) {
    const json stat =
        Record("HoodieWriteStat",
               {Optional("fileId path prevCommit partitionPath baseFile", Text()),
                Optional("numWrites numDeletes numUpdateWrites numInserts totalWriteBytes "
                         "totalWriteErrors fileSizeInBytes logOffset",
                         "long"),
                Optional("logVersion", "int"), Optional("logFiles", ArrayOf(Text())),
                // Only Hudi's own commits have these.
                Optional(is_archive_ ? "totalLogRecords totalLogFiles totalUpdatedRecordsCompacted "
                                       "totalLogBlocks totalCorruptLogBlock totalRollbackBlocks"
                                     : "",
                         "long")});
    return Record(
        replaces ? "HoodieReplaceCommitMetadata" : "HoodieCommitMetadata",
        {Optional("partitionToWriteStats", MapOf(ArrayOf(stat))), Optional("compacted", "boolean"),
         Extra(), Version(), Optional("operationType", Text()),
         Optional(replaces ? "partitionToReplaceFileIds" : "", MapOf(ArrayOf(Text())))});
  }

  json CompactionPlan() {
    const json operation =
        Record("HoodieCompactionOperation",
               {Optional("baseInstantTime dataFilePath fileId partitionPath", Text()),
                Optional("deltaFilePaths", ArrayOf(Text())), Optional("metrics", MapOf("double"))});
    return Record("HoodieCompactionPlan",
                  {Optional("operations", ArrayOf(operation)), Extra(), Version()});
  }

  json ReplacePlan() {
    const json slice =
        Record("HoodieSliceInfo", {Optional("dataFilePath fileId partitionPath", Text()),
                                   Optional("deltaFilePaths", ArrayOf(Text()))});
    const json group = Record("HoodieClusteringGroup", {Optional("slices", ArrayOf(slice)),
                                                        Optional("metrics", MapOf("double")),
                                                        Number("numOutputFileGroups")});
    const json strategy =
        Record("HoodieClusteringStrategy",
               {Optional("strategyClassName", Text()), Optional("strategyParams", MapOf(Text()))});
    const json plan =
        Record("HoodieClusteringPlan",
               {Optional("inputGroups", ArrayOf(group)), Optional("strategy", strategy), Extra(),
                Version(), Optional("preserveHoodieMetadata", "boolean")});
    return Record(
        "HoodieRequestedReplaceMetadata",
        {Optional("operationType", Text()), Optional("clusteringPlan", plan), Extra(), Version()});
  }

  json CleanPlan() {
    const json instant =
        Record("HoodieActionInstant", {Required("timestamp action state", Text())});
    const json file = Record("HoodieCleanFileInfo", {Optional("filePath", Text()),
                                                     Optional("isBootstrapBaseFile", "boolean")});
    return Record("HoodieCleanerPlan",
                  {Optional("earliestInstantToRetain", instant),
                   Required("lastCompletedCommitTimestamp policy", Text()),
                   Optional("filesToBeDeletedPerPartition", MapOf(ArrayOf(Text()))), Version(),
                   Optional("filePathsToBeDeletedPerPartition", MapOf(ArrayOf(file))),
                   Optional("partitionsToBeDeleted", ArrayOf(Text())), Extra()});
  }

  json Clean() {
    const json partition = Record(
        "HoodieCleanPartitionMetadata",
        {Required("partitionPath policy", Text()),
         Required("deletePathPatterns successDeleteFiles failedDeleteFiles", ArrayOf(Text())),
         Optional("isPartitionDeleted", "boolean")});
    return Record(
        "HoodieCleanMetadata",
        {Required("startCleanTime earliestCommitToRetain lastCompletedCommitTimestamp", Text()),
         Required("timeTakenInMillis", "long"), Required("totalFilesDeleted", "int"),
         Required("partitionMetadata", MapOf(partition)), Version(), Extra()});
  }

  json InstantInfo() {
    return Record("HoodieInstantInfo", {Required("commitTime action", Text())});
  }

  json RollbackPlan() {
    const json request =
        Record("HoodieRollbackRequest",
               {Required("partitionPath", Text()), Optional("fileId latestBaseInstant", Text()),
                Required("filesToBeDeleted", ArrayOf(Text())),
                Optional("logBlocksToBeDeleted", MapOf("long"))});
    return Record("HoodieRollbackPlan",
                  {Optional("instantToRollback", InstantInfo()),
                   Optional("RollbackRequests", ArrayOf(request)), Version()});
  }

  json Rollback() {
    const json partition =
        Record("HoodieRollbackPartitionMetadata",
               {Required("partitionPath", Text()),
                Required("successDeleteFiles failedDeleteFiles", ArrayOf(Text())),
                Optional("rollbackLogFiles logFilesFromFailedCommit", MapOf("long"))});
    return Record(
        "HoodieRollbackMetadata",
        {Required("startRollbackTime", Text()), Required("timeTakenInMillis", "long"),
         Required("totalFilesDeleted", "int"), Required("commitsRollback", ArrayOf(Text())),
         Required("partitionMetadata", MapOf(partition)), Version(),
         Required("instantsRollback", ArrayOf(InstantInfo()))});
  }

  json RestorePlan() {
    return Record("HoodieRestorePlan",
                  {Required("instantsToRollback", ArrayOf(InstantInfo())), Version(),
                   Optional("savepointToRestoreTimestamp", Text()), Extra()});
  }

  json Restore() {
    return Record(
        "HoodieRestoreMetadata",
        {Required("startRestoreTime", Text()), Required("timeTakenInMillis", "long"),
         Required("instantsToRollback", ArrayOf(Text())),
         Required("hoodieRestoreMetadata", MapOf(ArrayOf(json::array({"null", Rollback()})))),
         Version(), Required("restoreInstantInfo", ArrayOf(InstantInfo()))});
  }

  json Savepoint() {
    const json partition =
        Record("HoodieSavepointPartitionMetadata",
               {Required("partitionPath", Text()), Required("savepointDataFile", ArrayOf(Text()))});
    return Record("HoodieSavepointMetadata",
                  {Required("savepointedBy comments", Text()), Required("savepointedAt", "long"),
                   Required("partitionMetadata", MapOf(partition)), Version()});
  }

  json ArchiveEntry() {
    is_archive_ = true;
    return Record(
        "HoodieArchivedMetaEntry",
        {Optional("commitTime actionType actionState stateTransitionTime", Text()), Version(),
         Optional("hoodieCommitMetadata", Commit(false)),
         Optional("HoodieInflightReplaceMetadata", Commit(false)),
         Optional("hoodieReplaceCommitMetadata", Commit(true)),
         Optional("hoodieRequestedReplaceMetadata", ReplacePlan()),
         Optional("hoodieCompactionPlan", CompactionPlan()),
         Optional("hoodieCleanerPlan", CleanPlan()), Optional("hoodieCleanMetadata", Clean()),
         Optional("hoodieRollbackMetadata", Rollback())});
  }

  std::set<std::string> defined_;
  bool is_archive_ = false;
};

}  // namespace

std::string SchemaOfRecord(RecordType type) { return SchemaBuilder().Build(type).dump(); }

}  // namespace weir::hudi
