#pragma once

#include <cstdint>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "config/context.h"

// The content of timeline files, JSON or Avro, as JSON.
namespace weir::hudi {

enum class RecordType : uint8_t {
  kCommit,
  kReplaceCommit,
  kCompactionPlan,
  kReplacePlan,
  kCleanPlan,
  kClean,
  kRollbackPlan,
  kRollback,
  kRestorePlan,
  kRestore,
  kSavepoint,
  kArchiveEntry,    // Of table version 6.
  kHistoryInstant,  // From version 8 on.
};

// What it throws on a record of the wrong shape is reported as damage.
using RecordVisitor = std::function<void(const nlohmann::json&)>;

// No bytes are a null record. `path` is for messages. A seal is verified.
Status VisitRecord(const Context& context, const std::string& path, std::string_view bytes,
                   const RecordVisitor& visit);
Status VisitRecordFile(const Context& context, const std::string& path, const RecordVisitor& visit,
                       const OpenHints& hints = {});

// As a sealed Avro container.
Result<std::string> SerializeRecord(const Context& context, RecordType type,
                                    const nlohmann::json& record);

// The `extraMetadata` of a plan that Weir made, and the test for it.
nlohmann::json OwnPlanMark();
bool IsOwnPlan(const nlohmann::json& plan);

// A partition path from a record. Throws if it leads out of the table.
std::string CheckedPartition(std::string path);

// Null where `object` is null or lacks the key.
const nlohmann::json& Member(const nlohmann::json& object, const char* key);
// Empty where that is null.
std::string TextMember(const nlohmann::json& object, const char* key);

// The Avro schema of one of Hudi's timeline records, as JSON. Readers match fields by name.
std::string SchemaOfRecord(RecordType type);

}  // namespace weir::hudi
