#pragma once

#include "write/table_write.h"

// Undoing writes by a new commit. Each is one attempt; see WriteRequest::attempt_edits.
namespace weir::services {

// See Table::Revert.
Result<WriteResult> AttemptRevert(const std::string& instant, txn::Job& job,
                                  const scan::Snapshot& now, const write::WriteRequest& request);

// See Table::RestoreTo.
Result<WriteResult> AttemptRestoreTo(const std::string& time, txn::Job& job,
                                     const scan::Snapshot& now, const write::WriteRequest& request);

}  // namespace weir::services
