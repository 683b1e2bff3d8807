#pragma once

#include "query/run_query.h"
#include "sql/plan/statement_plan.h"
#include "write/edit/row_edits.h"

namespace weir::statements {

// Where the rows of a MERGE go. Each is called from several threads, and throws what fails.
struct MergeSinks {
  using Rows = std::function<void(const sql::ColumnMap&, int64_t rows)>;
  Rows pairs;
  Rows unmatched_sources;
};

// Finds the partners of a MERGE's source rows as an upsert finds stored rows: by looking up their
// keys. `run_source` gives the outputs of the plan's source.
//
// It returns false, before it has given any row, if ON does not equate the whole key, or a source
// row has a value that no key text can stand for. It throws what fails.
bool MergeByKey(const sql::StatementPlan& plan, write::RowEdits& edits,
                const std::function<void(const query::Push&)>& run_source, const MergeSinks& sinks);

}  // namespace weir::statements
