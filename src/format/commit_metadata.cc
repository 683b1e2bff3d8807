#include "format/commit_metadata.h"

#include <nlohmann/json.hpp>

#include "avro/container.h"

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

// Null where `object` is null or lacks the key.
const json& Member(const json& object, const char* key) {
  static const json kNull;
  return object.contains(key) ? object[key] : kNull;
}

std::string Text(const json& object, const char* key) {
  const json& value = Member(object, key);
  return value.is_null() ? "" : value.get<std::string>();
}

// Reads a timeline file, JSON or Avro, and gives it to `convert`.
template <typename T, typename Convert>
Result<T> ReadRecord(const Context& context, const std::string& path, const Convert& convert) {
  Storage& storage = *context.storage;
  ARROW_ASSIGN_OR_RAISE(const std::string bytes, ReadWholeFile(storage, path));
  Reservation parsed(*context.budget);
  const int64_t growth = avro::IsContainer(bytes) ? 10 : 5;
  ARROW_RETURN_NOT_OK(At(storage.Describe(path), parsed.Resize(growth * std::ssize(bytes))));
  try {
    if (bytes.empty()) return convert(json());
    if (!avro::IsContainer(bytes)) return convert(json::parse(bytes));
    ARROW_ASSIGN_OR_RAISE(const json record,
                          At(storage.Describe(path), avro::ReadContainer(bytes)));
    return convert(record);
  } catch (const json::exception& error) {
    return Corrupt(storage.Describe(path), " is damaged: ", error.what());
  }
}

CommitMetadata CommitFromJson(const json& record) {
  const json& extra = Member(record, "extraMetadata");
  CommitMetadata commit{.operation = Text(record, "operationType"),
                        .schema = Text(extra, "schema"),
                        .schema_on_read = !Text(extra, "latest_schema").empty()};
  for (const json& stats : Member(record, "partitionToWriteStats")) {
    for (const json& stat : stats) {
      const json& bytes = Member(stat, "fileSizeInBytes");
      commit.stats.push_back(
          {.path = Text(stat, "path"), .bytes = bytes.is_null() ? 0 : bytes.get<int64_t>()});
    }
  }
  for (const auto& [partition, ids] : Member(record, "partitionToReplaceFileIds").items()) {
    for (const json& id : ids) commit.replaced.push_back({partition, id.get<std::string>()});
  }
  return commit;
}

}  // namespace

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
  return ReadRecord<CommitMetadata>(context, InstantPath(instant, table_version), CommitFromJson);
}

Result<std::vector<FileGroupId>> ReadCompactionPlan(const Context& context, const Instant& instant,
                                                    int table_version) {
  const Instant requested{.time = instant.time, .action = instant.action};
  return ReadRecord<std::vector<FileGroupId>>(
      context, InstantPath(requested, table_version), [](const json& plan) {
        std::vector<FileGroupId> groups;
        for (const json& operation : Member(plan, "operations")) {
          groups.push_back({Text(operation, "partitionPath"), Text(operation, "fileId")});
        }
        return groups;
      });
}

}  // namespace weir
