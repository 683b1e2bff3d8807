#include "format/commit_metadata.h"

#include <nlohmann/json.hpp>

#include "avro/container.h"
#include "format/timeline_record.h"

namespace weir {
namespace {

using nlohmann::json;

json Nullable(const char* name, const json& type) {
  return {{"name", name}, {"type", json::array({"null", type})}, {"default", nullptr}};
}

// Hudi resolves fields by name, so those that we never fill are left out.
std::string CommitSchema() {
  const json text = {{"type", "string"}, {"avro.java.string", "String"}};
  const auto array_of = [](const json& items) { return json{{"type", "array"}, {"items", items}}; };
  const auto map_of = [](const json& values) {
    return json{{"type", "map"}, {"values", values}, {"avro.java.string", "String"}};
  };
  const auto record = [](const char* name, const json& fields) {
    return json{{"type", "record"},
                {"name", name},
                {"namespace", "org.apache.hudi.avro.model"},
                {"fields", fields}};
  };
  json stat = json::array();
  for (const char* name : {"fileId", "path", "prevCommit", "partitionPath", "baseFile"}) {
    stat.push_back(Nullable(name, text));
  }
  for (const char* name : {"numWrites", "numDeletes", "numUpdateWrites", "numInserts",
                           "totalWriteBytes", "totalWriteErrors", "fileSizeInBytes", "logOffset"}) {
    stat.push_back(Nullable(name, "long"));
  }
  stat.push_back(Nullable("logVersion", "int"));
  stat.push_back(Nullable("logFiles", array_of(text)));
  const json version = {
      {"name", "version"}, {"type", json::array({"int", "null"})}, {"default", 1}};
  return record(
             "HoodieCommitMetadata",
             {Nullable("partitionToWriteStats", map_of(array_of(record("HoodieWriteStat", stat)))),
              Nullable("compacted", "boolean"), Nullable("extraMetadata", map_of(text)), version,
              Nullable("operationType", text)})
      .dump();
}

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
                        .schema_on_read = !TextMember(extra, "latest_schema").empty()};
  if (commit.schema == R"("null")") commit.schema.clear();  // As when a partition is dropped.
  commit.is_service = Member(record, "compacted") == true || commit.operation == "COMPACT" ||
                      commit.operation == "LOG_COMPACT" || commit.operation == "CLUSTER";
  for (const auto& [partition, stats] : Member(record, "partitionToWriteStats").items()) {
    for (const json& stat : stats) {
      const json& bytes = Member(stat, "fileSizeInBytes");
      commit.stats.push_back({.group = {partition, TextMember(stat, "fileId")},
                              .path = TextMember(stat, "path"),
                              .previous_commit = TextMember(stat, "prevCommit"),
                              .bytes = bytes.is_null() ? 0 : bytes.get<int64_t>()});
    }
  }
  for (const auto& [partition, ids] : Member(record, "partitionToReplaceFileIds").items()) {
    for (const json& id : ids) commit.replaced.push_back({partition, id.get<std::string>()});
  }
  return commit;
}

Result<std::string> SerializeCommit(const CommitMetadata& commit, int table_version,
                                    arrow::MemoryPool* pool) {
  json record = {{"partitionToWriteStats", json::object()},
                 {"compacted", false},
                 {"extraMetadata", {{"schema", commit.schema}}},
                 {"operationType", commit.operation}};
  for (const WriteStat& stat : commit.stats) {
    record["partitionToWriteStats"][stat.group.partition].push_back(ToJson(stat));
  }
  if (table_version == 6) return record.dump(2);
  record["version"] = 1;
  return avro::WriteContainer(CommitSchema(), record, pool);
}

Result<CommitMetadata> ReadCommit(const Context& context, const Instant& instant,
                                  int table_version) {
  CommitMetadata commit;
  ARROW_RETURN_NOT_OK(
      VisitRecordFile(context, InstantPath(instant, table_version),
                      [&](const json& record) { commit = CommitFromRecord(record); }));
  return commit;
}

Result<std::vector<FileGroupId>> ReadCompactionPlan(const Context& context, const Instant& instant,
                                                    int table_version) {
  const Instant requested{.time = instant.time, .action = instant.action};
  std::vector<FileGroupId> groups;
  ARROW_RETURN_NOT_OK(
      VisitRecordFile(context, InstantPath(requested, table_version), [&](const json& plan) {
        for (const json& operation : Member(plan, "operations")) {
          groups.push_back(
              {TextMember(operation, "partitionPath"), TextMember(operation, "fileId")});
        }
      }));
  return groups;
}

}  // namespace weir
