#pragma once

#include "hudi/record_seal.h"
#include "hudi/timeline/timeline_record.h"

namespace weir::state {

// For a JSON file of ours. Without the seal, a damaged name of a member could pass for an empty
// list, so a file that lacks it is kCorrupt.
inline Status VisitSealedFile(const Context& context, const std::string& path,
                              const hudi::RecordVisitor& visit) {
  ARROW_ASSIGN_OR_RAISE(const std::string bytes, ReadWholeFile(*context.storage, path));
  return hudi::IsSealed(bytes) ? hudi::VisitRecord(context, path, bytes, visit)
                               : Corrupt(path, " is damaged");
}

}  // namespace weir::state
