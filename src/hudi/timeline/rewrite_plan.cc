#include "hudi/timeline/rewrite_plan.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "hudi/timeline/timeline_record.h"

namespace weir::hudi {
namespace {

using nlohmann::json;

PlannedSlice SliceFromRecord(const json& record) {
  PlannedSlice slice{.group = {CheckedPartition(TextMember(record, "partitionPath")),
                               TextMember(record, "fileId")},
                     .instant = TextMember(record, "baseInstantTime"),
                     .base = std::string(NameOf(TextMember(record, "dataFilePath")))};
  for (const json& log : Member(record, "deltaFilePaths")) {
    slice.logs.emplace_back(NameOf(log.get_ref<const std::string&>()));
  }
  return slice;
}

// `folder` goes before each file's name.
json SliceToRecord(const PlannedSlice& slice, const std::string& folder) {
  json record = {{"partitionPath", slice.group.partition},
                 {"fileId", slice.group.file_id},
                 {"baseInstantTime", slice.instant},
                 {"deltaFilePaths", json::array()}};
  if (!slice.base.empty()) record["dataFilePath"] = JoinPath(folder, slice.base);
  for (const std::string& log : slice.logs)
    record["deltaFilePaths"].push_back(JoinPath(folder, log));
  return record;
}

// Hudi reads some of these when it runs the plan.
json MetricsOf(std::span<const PlannedSlice> slices) {
  int64_t base = 0;
  int64_t logs = 0;
  size_t log_files = 0;
  for (const PlannedSlice& slice : slices) {
    base += slice.base_bytes;
    logs += slice.log_bytes;
    log_files += slice.logs.size();
  }
  return {{"TOTAL_LOG_FILES", log_files},
          {"TOTAL_LOG_FILES_SIZE", logs},
          {"TOTAL_IO_READ_MB", (base + logs) / kMiB},
          {"TOTAL_IO_WRITE_MB", base / kMiB},
          {"TOTAL_IO_MB", ((2 * base) + logs) / kMiB}};
}

}  // namespace

Result<RewritePlan> ReadRewritePlan(const Context& context, const Instant& instant,
                                    int table_version) {
  RewritePlan plan;
  const Action action = instant.action;
  if (action != Action::kCompaction && action != Action::kClustering &&
      action != Action::kReplaceCommit)
    return plan;
  const Status status = VisitRecordFile(
      context, InstantPath(instant.Requested(), table_version), [&](const json& record) {
        plan.is_own = IsOwnPlan(record);
        for (const json& slice : Member(record, "operations"))
          plan.slices.push_back(SliceFromRecord(slice));
        for (const json& batch : Member(Member(record, "clusteringPlan"), "inputGroups")) {
          for (const json& slice : Member(batch, "slices"))
            plan.slices.push_back(SliceFromRecord(slice));
        }
      });
  // Its writer has given up, and is removing it.
  if (!Is(ErrorKind::kNotFound, status) || action == Action::kCompaction)
    ARROW_RETURN_NOT_OK(status);
  return plan;
}

Result<std::string> SerializeCompactionPlan(const Context& context,
                                            const std::vector<PlannedSlice>& slices) {
  json plan = {{"operations", json::array()}, {"extraMetadata", OwnPlanMark()}, {"version", 2}};
  for (const PlannedSlice& slice : slices) {
    plan["operations"].emplace_back(SliceToRecord(slice, ""))["metrics"] = MetricsOf({&slice, 1});
  }
  return SerializeRecord(context, RecordType::kCompactionPlan, plan);
}

Result<std::string> SerializeClusteringPlan(const Context& context,
                                            const std::vector<std::vector<PlannedSlice>>& batches,
                                            const std::vector<std::string>& sort_by,
                                            int64_t target_file_bytes) {
  json plan = {{"inputGroups", json::array()},
               {"extraMetadata", json::object()},
               {"version", 1},
               {"preserveHoodieMetadata", true}};
  plan["strategy"] = {
      {"strategyClassName",
       "org.apache.hudi.client.clustering.run.strategy.SparkSortAndSizeExecutionStrategy"},
      {"strategyParams", json::object()}};
  if (!sort_by.empty()) {
    plan["strategy"]["strategyParams"]["hoodie.clustering.plan.strategy.sort.columns"] =
        Join(sort_by, ",");
  }
  for (const std::vector<PlannedSlice>& batch : batches) {
    json group = {{"metrics", MetricsOf(batch)}};
    int64_t bytes = 0;
    for (const PlannedSlice& slice : batch) {
      group["slices"].push_back(
          SliceToRecord(slice, context.storage->UriOf(slice.group.partition)));
      bytes += slice.base_bytes + slice.log_bytes;
    }
    group["numOutputFileGroups"] = (bytes / target_file_bytes) + 1;
    plan["inputGroups"].push_back(std::move(group));
  }
  return SerializeRecord(context, RecordType::kReplacePlan,
                         {{"operationType", "CLUSTER"},
                          {"clusteringPlan", plan},
                          {"extraMetadata", OwnPlanMark()},
                          {"version", 1}});
}

Result<std::string> SerializeOverwritePlan(const Context& context) {
  return SerializeRecord(context, RecordType::kReplacePlan, {{"version", 1}});
}

}  // namespace weir::hudi
