#pragma once

#include <cstdint>
#include <string>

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

// The Avro schema of one of Hudi's timeline records, as JSON. Readers match fields by name.
std::string SchemaOfRecord(RecordType type);

}  // namespace weir::hudi
