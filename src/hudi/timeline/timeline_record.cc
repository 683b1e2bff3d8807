#include "hudi/timeline/timeline_record.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "codec/avro/container.h"
#include "hudi/file_names.h"
#include "hudi/record_seal.h"

namespace weir::hudi {

using nlohmann::json;

constexpr const char* kOwnPlanKey = "weir.plan.version";

Status VisitRecord(const Context& context, const std::string& path, std::string_view bytes,
                   const RecordVisitor& visit) {
  const std::string description = context.storage->Describe(path);
  ARROW_RETURN_NOT_OK(At(description, VerifySeal(bytes)));
  Reservation parsed(*context.budget);
  // A savepoint is mostly long names, which take little more once they are parsed.
  const int64_t growth = avro::IsContainer(bytes) && !path.ends_with(".savepoint") ? 10 : 5;
  ARROW_RETURN_NOT_OK(At(description, parsed.Resize(growth * std::ssize(bytes))));
  try {
    json record;
    if (avro::IsContainer(bytes)) {
      ARROW_ASSIGN_OR_RAISE(record, At(description, avro::ReadContainer(bytes)));
    } else if (!bytes.empty()) {
      record = json::parse(bytes);
      if (record.is_object()) record.erase(kSealMember);
    }
    visit(record);
    return Status::OK();
  } catch (const json::exception& error) {
    return Corrupt(description, " is damaged: ", error.what());
  } catch (...) {
    return At(description, StatusOfCurrentException());
  }
}

Status VisitRecordFile(const Context& context, const std::string& path, const RecordVisitor& visit,
                       const OpenHints& hints) {
  ARROW_ASSIGN_OR_RAISE(const std::string bytes, ReadWholeFile(*context.storage, path, hints));
  return VisitRecord(context, path, bytes, visit);
}

Result<std::string> SerializeRecord(const Context& context, RecordType type, const json& record) {
  return avro::WriteContainer(SchemaOfRecord(type), record, context.pool()).Map(SealContainer);
}

json OwnPlanMark() { return {{kOwnPlanKey, "1"}}; }

bool IsOwnPlan(const json& plan) {
  const std::string version = TextMember(Member(plan, "extraMetadata"), kOwnPlanKey);
  if (!version.empty() && version != "1")
    OrThrow(Unsupported("the plan is from a newer Weir; upgrade"));
  return !version.empty();
}

std::string CheckedPartition(std::string path) {
  if (!StaysInTable(path))
    OrThrow(Corrupt("the partition ", Quoted(path), " lies outside the table"));
  return path;
}

const json& Member(const json& object, const char* key) {
  static const json kNull;
  return object.contains(key) ? object[key] : kNull;
}

std::string TextMember(const json& object, const char* key) {
  const json& value = Member(object, key);
  return value.is_null() ? "" : value.get<std::string>();
}

}  // namespace weir::hudi
