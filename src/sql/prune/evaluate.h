#pragma once

#include <arrow/type_fwd.h>

#include "sql/prune/predicate.h"

namespace weir::sql {

// A boolean column with the predicate's value for each row. The batch must have its columns.
Result<ColumnPtr> Evaluate(const Predicate& predicate, const arrow::RecordBatch& rows,
                           arrow::MemoryPool* pool);

// For a kLike predicate.
Result<bool> MatchesPattern(const Predicate& like, const std::string& text);

}  // namespace weir::sql
