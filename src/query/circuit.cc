#include "query/circuit.h"

#include "columns/row_codec.h"
#include "query/operators.h"

namespace weir::query {

namespace {

Delta SliceOf(const Delta& whole, int64_t first, int64_t rows) {
  Delta slice{.weights = whole.weights->Slice(first, rows)};
  for (const auto& [id, column] : whole.columns) slice.columns[id] = column->Slice(first, rows);
  return slice;
}

}  // namespace

using sql::Plan;

ColumnPtr UnitWeights(int64_t rows, arrow::MemoryPool* pool) {
  std::shared_ptr<arrow::Buffer> buffer =
      OrThrow(arrow::AllocateBuffer(rows * static_cast<int64_t>(sizeof(int64_t)), pool));
  std::fill_n(buffer->mutable_data_as<int64_t>(), rows, 1);
  return arrow::ArrayData::Make(arrow::int64(), rows, {nullptr, std::move(buffer)}, 0);
}

void Circuit::Run(const sql::Plan& plan, const Sink& sink) {
  int64_t most_rows = first_rows_;
  RunOperator(plan, [&](const Delta& whole) {
    OrThrow(work_->executor().CheckWanted());
    for (int64_t first = 0, rows = 0; first < whole.rows(); first += rows) {
      rows = std::min(most_rows, whole.rows() - first);
      const int64_t before = evaluated_bytes_;
      sink(rows == whole.rows() ? whole : SliceOf(whole, first, rows));
      most_rows = RowsAfter(most_rows, rows, evaluated_bytes_ - before);
    }
  });
}

void Circuit::RunOperator(const sql::Plan& plan, const Sink& sink) {
  switch (plan.kind) {
    case sql::Plan::kScan:
    case sql::Plan::kSupplied:
      return scanner_(plan, sink);
    case sql::Plan::kOneRow:
    case sql::Plan::kValues: {
      const int64_t rows = plan.values.empty() ? 1 : plan.values.begin()->second->length;
      if (is_first_step_) sink({plan.values, UnitWeights(rows, work_->pool())});
      return;
    }
    case sql::Plan::kMarkJoin:
      return RunMarkJoin(*this, plan, sink);
    case sql::Plan::kFilter:
      return Filter(plan, sink);
    case sql::Plan::kProject:
      return Project(plan, sink);
    case sql::Plan::kAggregate:
      return RunAggregate(*this, plan, sink);
    case sql::Plan::kUnion:
      for (const sql::PlanPtr& input : plan.inputs) Run(*input, sink);
      return;
    default:
      return RunJoin(*this, plan, sink);
  }
}

SpineState& Circuit::TakeSpine(arrow::DataTypeVector index_types) {
  SpineState& spine = (state_ != nullptr ? *state_ : unkept_)[spines_++];
  spine.index_length = [types = std::move(index_types)](std::string_view key) {
    return EncodedLength(types, key);
  };
  return spine;
}

Chunk Circuit::Evaluate(const sql::Exprs& values, const Delta& delta) const {
  Chunk columns;
  for (const sql::ExprPtr& value : values) columns.push_back(EvaluatorOf(delta).Evaluate(*value));
  return columns;
}

void Circuit::Filter(const sql::Plan& plan, const Sink& sink) {
  const sql::ExprPtr condition = sql::Conjunction(plan.conditions);
  Run(*plan.inputs[0], [&](const Delta& all) {
    Picks picks(work_->pool());
    EvaluatorOf(all).Select(*condition, picks);
    if (picks.rows() == 0) return;
    Delta passed{.weights = sql::PickRows(all.weights, picks, work_->pool())};
    for (const sql::ColumnId id : plan.columns)
      passed.columns[id] = sql::PickRows(all.columns.at(id), picks, work_->pool());
    sink(passed);
  });
}

void Circuit::Project(const sql::Plan& plan, const Sink& sink) {
  Run(*plan.inputs[0], [&](const Delta& input) {
    Delta output{.weights = input.weights};
    for (const auto& [id, value] : plan.computed)
      output.columns[id] = EvaluatorOf(input).EvaluateWhole(*value);
    sink(output);
  });
}

}  // namespace weir::query
