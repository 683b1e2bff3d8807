#pragma once

#include <map>

#include "columns/gather.h"
#include "sql/functions/expression.h"

namespace weir::sql {

using ColumnMap = std::map<ColumnId, ColumnPtr>;

// Works out expressions for the rows of a batch. A failure names the place in the SQL, and is
// thrown.
class Evaluator {
 public:
  // The arguments must outlive it. There is at least one row. It adds the size of all that it
  // computes to `made_bytes`, if that is given.
  Evaluator(std::string_view sql, const ColumnMap& columns, int64_t rows, arrow::MemoryPool* pool,
            int64_t* made_bytes = nullptr)
      : sql_(sql), all_(columns), rows_(rows), pool_(pool), made_bytes_(made_bytes) {}

  // A result of one row stands for that value in every row.
  ColumnPtr Evaluate(const Expr& expr);
  // Never that.
  ColumnPtr EvaluateWhole(const Expr& expr);
  // The rows for which it is true.
  Picks Select(const Expr& condition);

 private:
  // For some of the rows of `parent`.
  Evaluator(Evaluator& parent, const Picks& rows)
      : sql_(parent.sql_),
        all_(parent.all_),
        rows_(rows.rows()),
        pool_(parent.pool_),
        made_bytes_(parent.made_bytes_),
        parent_(&parent),
        picks_(&rows) {}

  ColumnPtr Counted(ColumnPtr made) const;
  ColumnPtr Column(ColumnId id);
  ColumnPtr Call(const Expr& call);
  ColumnPtr Chain(const Expr& chain);
  ColumnPtr Case(const Expr& choice);

  std::string_view sql_;
  const ColumnMap& all_;
  int64_t rows_;
  arrow::MemoryPool* pool_;
  int64_t* made_bytes_;
  Evaluator* parent_ = nullptr;
  const Picks* picks_ = nullptr;
  ColumnMap picked_;
};

// It throws what fails.
ColumnPtr PickRows(const ColumnPtr& column, const Picks& picks, arrow::MemoryPool* pool);

}  // namespace weir::sql
