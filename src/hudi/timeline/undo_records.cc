#include "hudi/timeline/undo_records.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "hudi/timeline/instant_time.h"
#include "hudi/timeline/timeline_record.h"

namespace weir::hudi {
namespace {

using nlohmann::json;

json InfoOf(const Instant& instant) {
  return {{"commitTime", instant.time}, {"action", instant.action}};
}

json UrisOf(const Context& context, const std::string& partition,
            const std::vector<std::string>& names) {
  json uris = json::array();
  const std::string folder = context.storage->UriOf(partition);
  for (const std::string& name : names) uris.push_back(JoinPath(folder, name));
  return uris;
}

json RollbackRecord(const Context& context, const std::string& time, const Instant& target,
                    const UndoneFiles& files) {
  json record = {{"startRollbackTime", time},
                 {"timeTakenInMillis", 0},
                 {"commitsRollback", json::array({target.time})},
                 {"version", 1},
                 {"instantsRollback", json::array({InfoOf(target)})}};
  size_t count = 0;
  if (const auto own = files.find(target.time); own != files.end()) {
    for (const auto& [partition, names] : own->second) {
      count += names.size();
      record["partitionMetadata"][partition] = {
          {"partitionPath", partition},
          {"successDeleteFiles", UrisOf(context, partition, names)},
          {"rollbackLogFiles", json::object()},
          {"logFilesFromFailedCommit", json::object()}};
    }
  }
  record["totalFilesDeleted"] = count;
  return record;
}

}  // namespace

Result<UndoPlan> ReadUndoPlan(const Context& context, const Instant& undo, int table_version) {
  UndoPlan plan;
  const auto add = [&](const json& info) {
    if (info.is_null()) return;
    plan.targets.push_back(
        {TextMember(info, "commitTime"), ParseAction(TextMember(info, "action"))});
    const Instant& target = plan.targets.back();
    if (!IsInstantTime(target.time)) OrThrow(Corrupt("it names the instant ", Quoted(target.time)));
  };
  ARROW_RETURN_NOT_OK(VisitRecordFile(
      context, InstantPath(undo.Requested(), table_version), [&](const json& record) {
        plan.is_own = IsOwnPlan(record);
        add(Member(record, "instantToRollback"));
        std::ranges::for_each(Member(record, "instantsToRollback"), add);
      }));
  return plan;
}

Result<std::string> SerializeRollbackPlan(const Context& context, const Instant& target,
                                          const FilesByPartition& files) {
  json record = {
      {"instantToRollback", InfoOf(target)}, {"RollbackRequests", json::array()}, {"version", 1}};
  for (const auto& [partition, names] : files) {
    record["RollbackRequests"].push_back({{"partitionPath", partition},
                                          {"fileId", ""},
                                          {"latestBaseInstant", ""},
                                          {"filesToBeDeleted", UrisOf(context, partition, names)},
                                          {"logBlocksToBeDeleted", json::object()}});
  }
  return SerializeRecord(context, RecordType::kRollbackPlan, record);
}

Result<std::string> SerializeRestorePlan(const Context& context,
                                         const std::vector<Instant>& targets,
                                         const std::string& savepoint) {
  json record = {
      {"savepointToRestoreTimestamp", savepoint}, {"version", 2}, {"extraMetadata", OwnPlanMark()}};
  for (const Instant& target : targets) record["instantsToRollback"].push_back(InfoOf(target));
  return SerializeRecord(context, RecordType::kRestorePlan, record);
}

Result<std::string> SerializeUndone(const Context& context, const Instant& undo,
                                    const std::vector<Instant>& targets, const UndoneFiles& files) {
  if (undo.action == Action::kRollback) {
    return SerializeRecord(context, RecordType::kRollback,
                           RollbackRecord(context, undo.time, targets.at(0), files));
  }
  json record = {{"startRestoreTime", undo.time}, {"timeTakenInMillis", 0}, {"version", 1}};
  for (const Instant& target : targets) {
    record["instantsToRollback"].push_back(target.time);
    record["restoreInstantInfo"].push_back(InfoOf(target));
    record["hoodieRestoreMetadata"][target.time].push_back(
        RollbackRecord(context, undo.time, target, files));
  }
  return SerializeRecord(context, RecordType::kRestore, record);
}

}  // namespace weir::hudi
