#include <map>
#include <nlohmann/json.hpp>

#include "hudi/timeline/commit_metadata.h"
#include "hudi/timeline/timeline_record.h"

namespace weir::hudi {
namespace {

using nlohmann::json;

constexpr const char* kFolder = ".hoodie/.schema";

// Compares each field of each version of the schema with what it was before.
class Checker {
 public:
  void AddFields(const json& type, const std::string& parent, int depth) {
    constexpr int kMostDepth = 100;
    if (depth > kMostDepth) return;
    for (const json& field : Member(type, "fields")) {
      Add(field.at("id"), parent + TextMember(field, "name"), field.at("type"), depth);
    }
    for (const std::string part : {"element", "key", "value"}) {
      if (type.contains(part)) Add(type.at(part + "_id"), parent + part, type.at(part), depth);
    }
  }

  const std::string& problem() const { return problem_; }

 private:
  struct Field {
    std::string path;
    std::string type;
  };

  void Add(int id, const std::string& path, const json& type, int depth) {
    const Field now{path, type.is_string() ? type.get<std::string>() : TextMember(type, "type")};
    const Field before = std::exchange(fields_.try_emplace(id, now).first->second, now);
    const bool is_widened =
        (before.type == "int" && now.type == "long") ||
        ((before.type == "int" || before.type == "long") && now.type == "double");
    if (before.path != path) {
      Note(Concat("renamed the column ", before.path, " to ", path));
    } else if (ids_.try_emplace(path, id).first->second != id) {
      Note(Concat("dropped the column ", path, " and added it again"));
    } else if (before.type != now.type && !is_widened) {
      Note(Concat("changed the column ", path, " from ", before.type, " to ", now.type));
    }
    AddFields(type, path + ".", depth + 1);
  }

  void Note(std::string problem) {
    if (problem_.empty()) problem_ = std::move(problem);
  }

  std::map<int, Field> fields_;
  std::map<std::string, int> ids_;
  std::string problem_;
};

}  // namespace

Status CheckSchemaHistory(const Context& context) {
  ARROW_ASSIGN_OR_RAISE(auto files, context.storage->List(kFolder));
  std::erase_if(files, [](const FileEntry& file) { return !file.name.ends_with(".schemacommit"); });
  const std::string table = context.storage->Describe("");
  if (files.empty()) {
    return Unsupported(table,
                       ": a schema-on-read table without its schema history is not supported");
  }
  // The newest file has all versions, the newest first.
  Checker checker;
  ARROW_RETURN_NOT_OK(
      VisitRecordFile(context, JoinPath(kFolder, files.back().name), [&](const json& history) {
        const json& schemas = history.at("schemas");
        for (auto schema = schemas.rbegin(); schema != schemas.rend(); ++schema) {
          checker.AddFields(*schema, "", 0);
        }
      }));
  if (checker.problem().empty()) return Status::OK();
  return Unsupported(table, ": schema-on-read has ", checker.problem(),
                     ", which is not supported; copy the rows into a new table with Spark");
}

}  // namespace weir::hudi
