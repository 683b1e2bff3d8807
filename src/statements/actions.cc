#include "statements/actions.h"

#include <arrow/record_batch.h>

namespace weir::statements {

Picks OtherRows(const Picks& picked, int64_t rows, arrow::MemoryPool* pool) {
  Picks others(pool);
  int64_t next = 0;
  for (const Pick& range : picked.ranges()) {
    others.Add(0, next, range.row - next);
    next = range.row + range.count;
  }
  others.Add(0, next, rows - next);
  return others;
}

void ActionRunner::Run(const sql::ColumnMap& columns, int64_t rows) {
  const Context& context = edits_.context();
  for (int64_t first = 0, count = 0; first < rows && !actions_.empty(); first += count) {
    count = std::min(most_rows_.load(), rows - first);
    sql::ColumnMap slice;
    for (const auto& [id, column] : columns) slice[id] = column->Slice(first, count);
    int64_t bytes = 0;
    sql::Evaluator evaluator(plan_.source.sql, slice, count, context.pool(), &bytes);
    Choose(actions_, evaluator);
    most_rows_ = sql::RowsAfter(most_rows_, count, bytes, 2 * context.sizes().chunk);
  }
}

void ActionRunner::Choose(std::span<const sql::Action> actions, sql::Evaluator& rows) const {
  const sql::Action& action = actions[0];
  if (action.condition == nullptr) return OrThrow(Apply(action, rows));
  Picks chosen(edits_.context().pool());
  rows.Select(*action.condition, chosen);
  if (chosen.rows() > 0) {
    sql::Evaluator some(rows, chosen);
    OrThrow(Apply(action, some));
  }
  if (actions.size() == 1 || chosen.rows() == rows.rows()) return;
  const Picks others = OtherRows(chosen, rows.rows(), edits_.context().pool());
  sql::Evaluator rest(rows, others);
  Choose(actions.subspan(1), rest);
}

bool ActionRunner::MayMove(const sql::Action& update) const {
  const hudi::TableConfig& config = edits_.snapshot().config;
  const auto changes = [&](const std::string& path) {
    return update.changed.contains(schema::RootOfPath(path));
  };
  return std::ranges::any_of(config.key, changes) || std::ranges::any_of(config.partition, changes);
}

Status ActionRunner::Apply(const sql::Action& action, sql::Evaluator& rows) const {
  if (action.verb == sql::Verb::kNothing) return Status::OK();
  Chunk address;
  for (const sql::ColumnId id : plan_.address) {
    if (action.verb != sql::Verb::kInsert)
      address.push_back(rows.EvaluateWhole(*sql::ColumnExpr(id, arrow::utf8())));
  }
  address.resize(3);
  const write::RowAddresses stored{address[0], address[1], address[2]};
  if (action.verb == sql::Verb::kDelete) return edits_.Delete(stored);

  arrow::FieldVector fields;
  Chunk columns;
  for (const auto& [name, value] : action.values) {
    ColumnPtr column = rows.EvaluateWhole(*value);
    // Nulls alone suit a column of any type.
    if (column->GetNullCount() == column->length)
      column = arrow::ArrayData::Make(arrow::null(), column->length, {nullptr}, column->length);
    fields.push_back(arrow::field(name, column->type));
    columns.push_back(std::move(column));
  }
  const auto batch =
      arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows.rows(), std::move(columns));
  if (action.verb == sql::Verb::kInsert) return edits_.Insert(*batch);
  return edits_.Update(stored, *batch, MayMove(action));
}

}  // namespace weir::statements
