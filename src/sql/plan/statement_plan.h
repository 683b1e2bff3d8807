#pragma once

#include "sql/parse/statement.h"
#include "sql/plan/plan.h"

namespace weir::sql {

// One WHEN of a MERGE, or what another statement does to each of its rows.
struct Action {
  Verb verb = Verb::kNothing;
  ExprPtr condition;  // Null if it takes all rows that earlier actions leave.
  // By the table's column. An update has all columns, and an insert leaves out those that are null.
  std::map<std::string, ExprPtr> values;
  std::set<std::string> changed;        // The columns to which an update may give another value.
  std::set<std::string> taken_by_name;  // Those that a `*` stands for.
};

// Some rows, each of which gets the first action whose condition it meets.
struct Branch {
  PlanPtr rows;  // Null for an INSERT, whose rows are the source's, and if they are not needed.
  std::vector<Action> actions;
};

// The branches run in their order here. Their plans have these kSupplied steps:
// - kSource, the answer to `source`, with a number for each row in `source_row`;
// - kMatchedSources, the `source_row` of each pair that `matched` has had;
// - kMatchedTargets, the `address` of each such pair.
struct StatementPlan {
  static constexpr const char* kSource = "source";
  static constexpr const char* kMatchedSources = "matched sources";
  static constexpr const char* kMatchedTargets = "matched targets";

  // A part of ON which says that a column or field of the table equals a value of the source row.
  struct Equality {
    ExprPtr condition;
    ExprPtr value;
  };

  QueryPlan source;  // Its root is null if there is none. Its text and types are the statement's.
  ColumnId source_row = -1;
  Predicate::Names table_columns;
  // The record key and the partition path of the table's row, and on request its sequence number.
  std::vector<ColumnId> address;

  Branch matched;
  Branch not_matched;
  Branch not_matched_by_source;

  // For finding the pairs in another way than `matched.rows` does.
  Exprs on;                                    // All must hold. Empty if this is no MERGE.
  std::map<std::string, Equality> equalities;  // By the path in the table.
  Predicate table_filter;                      // What ON says of the table's row alone.
  bool pairs_have_subqueries = false;          // In ON, or in a WHEN that has a source row.
};

// Binds and optimizes. `sql` is the text of `syntax`.
Result<StatementPlan> PlanStatement(const std::string& sql, const StatementSyntax& syntax,
                                    const Catalog& catalog, bool needs_sequences,
                                    arrow::MemoryPool* pool);

// Adds the columns that the actions read.
void AddColumnsOf(std::span<const Action> actions, std::set<ColumnId>& columns);

}  // namespace weir::sql
