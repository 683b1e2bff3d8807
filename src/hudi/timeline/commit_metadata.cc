#include "hudi/timeline/commit_metadata.h"

#include <nlohmann/json.hpp>

#include "base/mutex.h"
#include "base/text.h"
#include "hudi/record_seal.h"
#include "hudi/timeline/timeline_record.h"

namespace weir::hudi {
namespace {

using nlohmann::json;

// Of the keys in `extraMetadata` that hold state.
constexpr std::string_view kStatePrefix = "weir.state.v1.";
constexpr const char* kFollowsKey = "weir.follows.v1";

json ToJson(const WriteStat& stat) {
  json out = {{"fileId", stat.group.file_id},
              {"partitionPath", stat.group.partition},
              {"path", stat.path},
              {"prevCommit", stat.previous_commit},
              {"numWrites", stat.rows},
              {"numInserts", stat.inserts},
              {"numUpdateWrites", stat.updates},
              {"numDeletes", stat.deletes},
              {"totalWriteBytes", stat.bytes},
              {"totalWriteErrors", 0},
              {"fileSizeInBytes", stat.bytes}};
  if (!stat.log_files.empty()) {
    out.update({{"logVersion", stat.log_version},
                {"logOffset", 0},
                {"baseFile", stat.base_file},
                {"logFiles", stat.log_files}});
  }
  return out;
}

}  // namespace

CommitMetadata CommitFromRecord(const json& record) {
  const json& extra = Member(record, "extraMetadata");
  CommitMetadata commit{.operation = TextMember(record, "operationType"),
                        .schema = TextMember(extra, "schema"),
                        .follows = SplitList(TextMember(extra, kFollowsKey)),
                        .is_first = Member(extra, kFollowsKey) == "",
                        .schema_on_read = !TextMember(extra, "latest_schema").empty()};
  if (commit.schema == R"("null")") commit.schema.clear();  // As when a partition is dropped.
  for (const auto& [key, value] : extra.items()) {
    if (key.starts_with(kStatePrefix)) commit.state[key.substr(kStatePrefix.size())] = value;
  }
  commit.is_service = Member(record, "compacted") == true || commit.operation == "COMPACT" ||
                      commit.operation == "LOG_COMPACT" || commit.operation == "CLUSTER";
  for (const auto& [partition, stats] : Member(record, "partitionToWriteStats").items()) {
    for (const json& stat : stats) {
      const auto count = [&](const char* name, int64_t otherwise = 0) {
        const json& value = Member(stat, name);
        return value.is_null() ? otherwise : value.get<int64_t>();
      };
      // A file whose rows are not given must not pass for empty.
      commit.stats.push_back({.group = {partition, TextMember(stat, "fileId")},
                              .path = TextMember(stat, "path"),
                              .previous_commit = TextMember(stat, "prevCommit"),
                              .bytes = count("fileSizeInBytes"),
                              .rows = count("numWrites", -1),
                              .inserts = count("numInserts"),
                              .updates = count("numUpdateWrites"),
                              .deletes = count("numDeletes")});
    }
  }
  for (const auto& [partition, ids] : Member(record, "partitionToReplaceFileIds").items()) {
    for (const json& id : ids) commit.replaced.push_back({partition, id.get<std::string>()});
  }
  return commit;
}

std::vector<std::string> LatestCommits(const Timeline& timeline) {
  const std::vector<const Instant*> commits = timeline.CommitsInPlace();
  std::vector<std::string> latest;
  for (const Instant* commit : std::span(commits).last(std::min(commits.size(), kFollowedCommits)))
    latest.push_back(commit->time);
  return latest;
}

Status CheckFilesAreHudis(const CommitMetadata& commit) {
  for (const WriteStat& stat : commit.stats) {
    if (!stat.path.ends_with("_hudiext")) continue;
    return Unsupported("files that another format has written, such as ",
                       Quoted(stat.group.file_id),
                       ", are not supported; Apache XTable registers those, so read the Delta or ",
                       "Iceberg table that it has translated");
  }
  return Status::OK();
}

Result<std::string> SerializeCommit(const Context& context, const CommitMetadata& commit,
                                    Action action, int table_version) {
  json record = {{"partitionToWriteStats", json::object()},
                 {"compacted", commit.operation == "COMPACT"},
                 {"extraMetadata", {{"schema", commit.schema}}},
                 {"operationType", commit.operation}};
  record["extraMetadata"][kFollowsKey] = Join(commit.follows, ",");
  for (const auto& [key, value] : commit.of_others) record["extraMetadata"][key] = value;
  for (const auto& [name, value] : commit.state)
    record["extraMetadata"][Concat(kStatePrefix, name)] = value;
  for (const WriteStat& stat : commit.stats) {
    record["partitionToWriteStats"][stat.group.partition].push_back(ToJson(stat));
  }
  const bool replaces = action == Action::kReplaceCommit;
  if (replaces) record["partitionToReplaceFileIds"] = json::object();
  for (const FileGroupId& group : commit.replaced) {
    record["partitionToReplaceFileIds"][group.partition].push_back(group.file_id);
  }
  if (table_version == 6) return SealJson(record.dump(2));
  record["version"] = 1;
  return SerializeRecord(context, replaces ? RecordType::kReplaceCommit : RecordType::kCommit,
                         record);
}

Result<CommitMetadata> ReadCommit(const Context& context, const Instant& instant,
                                  int table_version) {
  CommitMetadata commit;
  ARROW_RETURN_NOT_OK(
      VisitRecordFile(context, InstantPath(instant, table_version),
                      [&](const json& record) { commit = CommitFromRecord(record); },
                      {.may_be_kept = context.keeps_files && instant.completed()}));
  return commit;
}

Status ForEachCommit(const Context& context, std::span<const Instant> instants, int table_version,
                     const std::function<void(const Instant&, CommitMetadata)>& visit) {
  Mutex mutex;
  constexpr int kMostAtOnce = 24;  // Each is held whole.
  const int at_once = context.storage->is_object_store() ? kMostAtOnce : 1;
  return context.fetcher->ParallelFor(instants.size(), at_once, [&](size_t i) {
    ARROW_ASSIGN_OR_RAISE(CommitMetadata commit, ReadCommit(context, instants[i], table_version));
    const MutexLock lock(mutex);
    visit(instants[i], std::move(commit));
    return Status::OK();
  });
}

}  // namespace weir::hudi
