#pragma once

#include "sql/parse/select.h"
#include "sql/plan/plan.h"

namespace weir::sql {

// Makes the plan that the text spells out, step by step. Bad SQL is thrown.
QueryPlan BindQuery(const std::string& sql, const QuerySyntax& syntax, const Catalog& catalog,
                    arrow::MemoryPool* pool);

}  // namespace weir::sql
