#pragma once

#include "sql/functions/evaluator.h"
#include "sql/plan/statement_plan.h"
#include "write/edit/row_edits.h"

namespace weir::statements {

// Turns the rows of one branch of a statement into edits. The arguments must outlive it.
// Thread-safe.
class ActionRunner {
 public:
  ActionRunner(const sql::StatementPlan& plan, const sql::Branch& branch, write::RowEdits& edits)
      : plan_(plan), actions_(branch.actions), edits_(edits) {}

  // It throws what fails.
  void Run(const sql::ColumnMap& columns, int64_t rows);

 private:
  void Choose(std::span<const sql::Action> actions, sql::Evaluator& rows) const;
  Status Apply(const sql::Action& action, sql::Evaluator& rows) const;
  bool MayMove(const sql::Action& update) const;

  const sql::StatementPlan& plan_;
  std::span<const sql::Action> actions_;
  write::RowEdits& edits_;
  std::atomic<int64_t> most_rows_ = sql::kFirstRows;
};

// Those of the first `rows` rows that are not picked. The picks are in order.
Picks OtherRows(const Picks& picked, int64_t rows, arrow::MemoryPool* pool);

}  // namespace weir::statements
