#pragma once

#include "sql/plan.h"

namespace weir::sql {

// Moves conditions toward the tables, turns joins into pairs with keys, and leaves out the columns
// that nothing uses. A join that cannot be made so is thrown as bad SQL.
void Optimize(QueryPlan& query, arrow::MemoryPool* pool);

}  // namespace weir::sql
