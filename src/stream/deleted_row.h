#pragma once

#include "services/ledger.h"

namespace weir::stream {

// The row that a stream's latest event has deleted. The next event may give it a new key, and leave
// out its large values.
struct DeletedRow {
  std::string position;                        // Of the delete.
  std::string unknown;                         // Its holes, as HolesToText gives them.
  std::shared_ptr<arrow::RecordBatch> values;  // With the table's columns as they then were.

  static Result<std::optional<DeletedRow>> Load(const Context& context, const LedgerRuns& runs);
  Result<LedgerRuns> Store(const Context& context, int64_t generation) const;
};

}  // namespace weir::stream
