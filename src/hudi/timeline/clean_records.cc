#include "hudi/timeline/clean_records.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "hudi/timeline/timeline_record.h"

namespace weir::hudi {
namespace {

using nlohmann::json;

constexpr const char* kSavepointsKey = "savepointed_timestamps";  // As in Hudi.
constexpr const char* kPartialKey = "weir.partial";

json ExtraOf(const CleanPlan& plan) {
  json extra = OwnPlanMark();
  if (!plan.savepoints.empty()) extra[kSavepointsKey] = Join(plan.savepoints, ",");
  if (plan.is_partial) extra[kPartialKey] = "true";
  return extra;
}

}  // namespace

FilesByPartition FilesOfCleanPlan(const json& record) {
  FilesByPartition found;
  for (const auto& [partition, files] :
       Member(record, "filePathsToBeDeletedPerPartition").items()) {
    for (const json& file : files) {
      // Only the name counts, since the table may have moved.
      found[CheckedPartition(partition)].emplace_back(NameOf(TextMember(file, "filePath")));
    }
  }
  return found;
}

std::string EarliestKeptBy(const json& record) {
  const auto goes_by_versions = [](const json& part) {
    return TextMember(part, "policy") == "KEEP_LATEST_FILE_VERSIONS";
  };
  const json& partitions = Member(record, "partitionMetadata");
  if (goes_by_versions(record) ||
      std::any_of(partitions.begin(), partitions.end(), goes_by_versions))
    return "";
  return std::max(TextMember(record, "earliestCommitToRetain"),
                  TextMember(Member(record, "earliestInstantToRetain"), "timestamp"));
}

Result<CleanPlan> ReadCleanPlan(const Context& context, const Instant& clean, int table_version) {
  CleanPlan plan;
  const auto read = [&](const json& record) {
    const json& earliest = Member(record, "earliestInstantToRetain");
    const json& extra = Member(record, "extraMetadata");
    plan = {.earliest_retained = {TextMember(earliest, "timestamp"),
                                  ParseAction(TextMember(earliest, "action"))},
            .last_commit = TextMember(record, "lastCompletedCommitTimestamp"),
            .policy = TextMember(record, "policy"),
            .files = FilesOfCleanPlan(record),
            .savepoints = SplitList(TextMember(extra, kSavepointsKey)),
            .is_partial = extra.contains(kPartialKey),
            .is_own = IsOwnPlan(record)};
  };
  ARROW_RETURN_NOT_OK(VisitRecordFile(context, InstantPath(clean.Requested(), table_version), read,
                                      {.may_be_kept = context.keeps_files && clean.completed()}));
  return plan;
}

Result<std::vector<std::string>> ReadRemovedPartitions(const Context& context, const Instant& clean,
                                                       int table_version) {
  std::vector<std::string> partitions;
  ARROW_RETURN_NOT_OK(
      VisitRecordFile(context, InstantPath(clean, table_version), [&](const json& record) {
        for (const auto& [partition, done] : Member(record, "partitionMetadata").items()) {
          if (Member(done, "isPartitionDeleted") == true)
            partitions.push_back(CheckedPartition(partition));
        }
      }));
  return partitions;
}

Result<std::string> SerializeCleanPlan(const Context& context, const CleanPlan& plan) {
  json record = {{"lastCompletedCommitTimestamp", plan.last_commit},
                 {"policy", plan.policy},
                 {"version", 2},
                 {"filesToBeDeletedPerPartition", json::object()},
                 {"filePathsToBeDeletedPerPartition", json::object()},
                 {"partitionsToBeDeleted", json::array()},
                 {"extraMetadata", ExtraOf(plan)}};
  if (const Instant& earliest = plan.earliest_retained; !earliest.time.empty()) {
    record["earliestInstantToRetain"] = {
        {"timestamp", earliest.time}, {"action", earliest.action}, {"state", "COMPLETED"}};
  }
  for (const auto& [partition, names] : plan.files) {
    const std::string folder = context.storage->UriOf(partition);
    for (const std::string& name : names) {
      record["filePathsToBeDeletedPerPartition"][partition].push_back(
          {{"filePath", JoinPath(folder, name)}, {"isBootstrapBaseFile", false}});
    }
  }
  return SerializeRecord(context, RecordType::kCleanPlan, record);
}

Result<std::string> SerializeClean(const Context& context, const std::string& time,
                                   const CleanPlan& plan) {
  json record = {{"startCleanTime", time},
                 {"timeTakenInMillis", 0},
                 {"earliestCommitToRetain", plan.earliest_retained.time},
                 {"lastCompletedCommitTimestamp", plan.last_commit},
                 {"version", 2},
                 {"extraMetadata", ExtraOf(plan)}};
  size_t files = 0;
  for (const auto& [partition, names] : plan.files) {
    files += names.size();
    record["partitionMetadata"][partition] = {{"partitionPath", partition},
                                              {"policy", plan.policy},
                                              {"deletePathPatterns", names},
                                              {"successDeleteFiles", names},
                                              {"isPartitionDeleted", false}};
  }
  record["totalFilesDeleted"] = files;
  return SerializeRecord(context, RecordType::kClean, record);
}

Result<SavepointRecord> ReadSavepoint(const Context& context, const Instant& savepoint,
                                      int table_version) {
  SavepointRecord saved;
  ARROW_RETURN_NOT_OK(
      VisitRecordFile(context, InstantPath(savepoint, table_version), [&](const json& record) {
        saved.comment = TextMember(record, "comments");
        for (const auto& [partition, files] : Member(record, "partitionMetadata").items()) {
          Member(files, "savepointDataFile").get_to(saved.files[partition]);
        }
      }));
  return saved;
}

Result<std::string> SerializeSavepoint(const Context& context, SavepointRecord savepoint) {
  json record = {{"savepointedBy", "weir"},
                 {"savepointedAt", context.clock->Now().time_since_epoch().count()},
                 {"comments", savepoint.comment},
                 {"version", 1}};
  // It may name every file of a large table, so each is held only once.
  while (!savepoint.files.empty()) {
    const auto entry = savepoint.files.extract(savepoint.files.begin());
    record["partitionMetadata"][entry.key()] = {{"partitionPath", entry.key()},
                                                {"savepointDataFile", entry.mapped()}};
  }
  return SerializeRecord(context, RecordType::kSavepoint, record);
}

}  // namespace weir::hudi
