#pragma once

#include <arrow/type_fwd.h>

#include "spine/weighted/spine.h"
#include "sql/functions/evaluator.h"
#include "sql/plan/plan.h"

// A plan as a circuit: each operator turns the changes of its inputs into those of its output, and
// keeps in spines what it needs for that. A query is one step of a circuit that starts with no
// state. What fails in here is thrown.
namespace weir::query {

// At least one row. A weight says how many copies of its row come, or go if it is negative.
struct Delta {
  sql::ColumnMap columns;
  ColumnPtr weights;  // int64

  int64_t rows() const { return weights->length; }
  const int64_t* Weights() const { return weights->GetValues<int64_t>(1); }
};

// Each is 1. The column is not shared yet, and so may be changed.
ColumnPtr UnitWeights(int64_t rows, arrow::MemoryPool* pool);

using Sink = std::function<void(const Delta&)>;

// One spine of a circuit.
struct SpineState {
  spine::Runs stored;  // From earlier steps.
  spine::Runs added;   // By this one.
  spine::IndexLength index_length;
};

class Circuit {
 public:
  // Passes on the changes of a scan's table.
  using Scanner = std::function<void(const sql::Plan& scan, const Sink&)>;

  // `state` is by the spines' numbers, which follow from the plan. It is null if none is to be
  // kept. The arguments must outlive this.
  Circuit(const sql::QueryPlan& query, std::shared_ptr<Workspace> work, Scanner scanner,
          std::map<int, SpineState>* state, bool is_first_step,
          int64_t first_rows = sql::kFirstRows)
      : query_(query),
        work_(std::move(work)),
        scanner_(std::move(scanner)),
        state_(state),
        is_first_step_(is_first_step),
        first_rows_(first_rows) {}

  // Call it once for the plan's root. It sends all output to `sink`, in chunks that are bounded in
  // bytes.
  void Run(const sql::Plan& plan, const Sink& sink);

  int64_t RowsAfter(int64_t bound, int64_t rows, int64_t bytes) const {
    return sql::RowsAfter(bound, rows, bytes, 2 * work_->sizes().chunk);
  }
  int64_t evaluated_bytes() const { return evaluated_bytes_; }

  // The rest is for the operators.

  const sql::QueryPlan& query() const { return query_; }
  const std::shared_ptr<Workspace>& work() const { return work_; }
  bool is_first_step() const { return is_first_step_; }
  // Without state, no weight is ever negative.
  bool keeps_state() const { return state_ != nullptr; }
  spine::WeightedSpine::Life life() const {
    return keeps_state() ? spine::WeightedSpine::Life::kLasting
                         : spine::WeightedSpine::Life::kBrief;
  }

  // The next spine. Its index key is values of these types.
  SpineState& TakeSpine(arrow::DataTypeVector index_types);

  sql::Evaluator EvaluatorOf(const Delta& delta) const {
    return {query_.sql, delta.columns, delta.rows(), work_->pool(), &evaluated_bytes_};
  }
  // A column of the result may have one row, which stands for all.
  Chunk Evaluate(const sql::Exprs& values, const Delta& delta) const;

 private:
  void RunOperator(const sql::Plan& plan, const Sink& sink);
  void Filter(const sql::Plan& plan, const Sink& sink);
  void Project(const sql::Plan& plan, const Sink& sink);

  const sql::QueryPlan& query_;
  std::shared_ptr<Workspace> work_;
  Scanner scanner_;
  std::map<int, SpineState>* state_;
  bool is_first_step_;
  int64_t first_rows_;
  int spines_ = 0;
  mutable int64_t evaluated_bytes_ = 0;
  std::map<int, SpineState> unkept_;
};

template <typename Columns>
Chunk ColumnsOf(const Delta& delta, const Columns& ids) {
  Chunk columns;
  for (const sql::ColumnId id : ids) columns.push_back(delta.columns.at(id));
  return columns;
}

inline spine::Runs Together(spine::Runs first, const spine::Runs& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace weir::query
