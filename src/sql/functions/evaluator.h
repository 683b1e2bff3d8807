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

  // Evaluates some of the rows of `parent`. Both arguments must outlive it.
  Evaluator(Evaluator& parent, const Picks& rows)
      : sql_(parent.sql_),
        all_(parent.all_),
        rows_(rows.rows()),
        pool_(parent.pool_),
        made_bytes_(parent.made_bytes_),
        parent_(&parent),
        picks_(&rows) {}

  int64_t rows() const { return rows_; }

  // A result of one row stands for that value in every row.
  ColumnPtr Evaluate(const Expr& expr);
  // The result has a value for each row.
  ColumnPtr EvaluateWhole(const Expr& expr);
  // Adds the rows for which the condition is true, numbered from `first`. An operand of its AND
  // sees only the rows for which those before it are true.
  void Select(const Expr& condition, Picks& passing, int64_t first = 0);

 private:
  ColumnPtr Counted(ColumnPtr made) const;
  ColumnPtr Column(ColumnId id);
  ColumnPtr Call(const Expr& call);
  ColumnPtr Chain(const Expr& chain, bool null_decides = false);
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

// Expressions can make small rows large. So what they are given starts with a few rows, and grows
// only while what they make of it stays small. This is the next bound, after `rows` made `bytes`.
constexpr int64_t kFirstRows = 16;
inline int64_t RowsAfter(int64_t bound, int64_t rows, int64_t bytes, int64_t most_bytes) {
  return std::clamp<int64_t>(most_bytes / (1 + (bytes / rows)), 1, std::max(bound, 4 * rows));
}

// Gathers the picked rows, and throws what fails.
ColumnPtr PickRows(const ColumnPtr& column, const Picks& picks, arrow::MemoryPool* pool);

}  // namespace weir::sql
