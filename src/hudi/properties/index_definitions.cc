#include <nlohmann/json.hpp>

#include "hudi/properties/config_files.h"
#include "hudi/properties/table_config.h"
#include "hudi/timeline/timeline_record.h"

namespace weir::hudi {
namespace {

constexpr const char* kIndexDefinitions = ".hoodie/.index_defs/index.json";

}  // namespace

Status ForgetCostlyIndexes(const HeldLock& lock, const Context& context) {
  ARROW_RETURN_NOT_OK(lock.CheckHeld());
  nlohmann::json kept;
  const Status status =
      VisitRecordFile(context, kIndexDefinitions, [&](const nlohmann::json& record) {
        for (const auto& [name, definition] : Member(record, "indexDefinitions").items()) {
          if (IsRebuiltBySpark(name)) continue;
          if (kept.is_null()) kept = record;
          kept["indexDefinitions"].erase(name);
        }
      });
  if (!Is(ErrorKind::kNotFound, status)) ARROW_RETURN_NOT_OK(status);
  return kept.is_null() ? Status::OK() : context.storage->Put(kIndexDefinitions, kept.dump(2));
}

Result<bool> IsRecordIndexGlobal(const Context& context) {
  bool is_global = true;
  const Status status =
      VisitRecordFile(context, kIndexDefinitions, [&](const nlohmann::json& record) {
        const nlohmann::json& index = Member(Member(record, "indexDefinitions"), kRecordIndex);
        is_global = TextMember(Member(index, "indexOptions"), "isPartitioned") != "true";
      });
  if (!Is(ErrorKind::kNotFound, status)) ARROW_RETURN_NOT_OK(status);
  return is_global;
}

}  // namespace weir::hudi
