#pragma once

#include <arrow/type_fwd.h>

#include "ingest/text_column.h"

namespace weir {

// The values of kMissingMembersColumn, for rows that have not been finished yet. Null if none of
// them lacks a member.
Result<std::shared_ptr<arrow::Array>> FlagMissingMembers(TextColumn& rows, arrow::MemoryPool* pool);

}  // namespace weir
