#include "spine/row_bytes.h"
#include "table/table_factory.h"
#include "views/ordering.h"
#include "views/pushed_reader.h"
#include "views/sources.h"
#include "weir/view.h"

namespace weir::views {
namespace {

// Repeats each row as its weight says, from OFFSET on and up to LIMIT.
class ResultRows {
 public:
  ResultRows(const sql::QueryPlan& query, const Workspace& work, const Push& push)
      : query_(query),
        work_(work),
        push_(push),
        to_skip_(query.skipped),
        left_(query.limit.value_or(INT64_MAX)) {}

  bool is_full() const { return left_ == 0; }

  void Add(const Delta& delta) {
    Chunk columns;
    for (const auto& output : query_.outputs) columns.push_back(delta.columns.at(output.column));
    const ColumnPtr sizes = OrThrow(RowBytes(columns, work_.pool()));
    Picks picks(work_.pool());
    int64_t bytes = 0;
    const auto flush = [&] {
      Chunk picked;
      for (const ColumnPtr& column : columns)
        picked.push_back(sql::PickRows(column, picks, work_.pool()));
      push_(std::move(picked));
      picks = Picks(work_.pool());
      bytes = 0;
    };
    for (int64_t row = 0; row < delta.rows() && !is_full(); ++row) {
      const int64_t skipped = std::min(to_skip_, delta.Weights()[row]);
      to_skip_ -= skipped;
      for (int64_t copy = skipped; copy < delta.Weights()[row] && !is_full(); ++copy, --left_) {
        picks.Add(0, row);
        bytes += sizes->GetValues<uint32_t>(1)[row] + kRowOverheadBytes;
        if (bytes >= 2 * work_.sizes().chunk) flush();
      }
    }
    if (picks.rows() > 0) flush();
  }

 private:
  const sql::QueryPlan& query_;
  const Workspace& work_;
  const Push& push_;
  int64_t to_skip_;
  int64_t left_;
};

void Answer(const sql::QueryPlan& query, Sources& sources, const Context& context,
            const Push& push) {
  const Lease lease = OrThrow(context.work->Admit(1));
  Circuit circuit(query, context.work, sources.scanner(), /*state=*/nullptr,
                  /*is_first_step=*/true);
  ResultRows rows(query, *context.work, push);
  if (rows.is_full()) return;
  bool has_all = false;
  const Status status = Guarded([&] {
    RunOrdered(circuit, [&](const Delta& delta) {
      rows.Add(delta);
      has_all = rows.is_full();
      if (has_all) OrThrow(Status::Cancelled("the limit has been reached"));
    });
    return Status::OK();
  });
  if (!has_all) OrThrow(status);
}

}  // namespace
}  // namespace weir::views

arrow::Result<std::shared_ptr<arrow::RecordBatchReader>> weir::RunQuery(
    const std::string& sql, const std::map<std::string, Table>& tables) {
  return Guarded([&]() -> Result<std::shared_ptr<arrow::RecordBatchReader>> {
    const Context context = tables.empty() ? TableFactory::DefaultContext("", 1).WithWorkspace()
                                           : TableFactory::ForReading(tables.begin()->second);
    std::vector<std::string> names;
    names.reserve(tables.size());
    for (const auto& [name, table] : tables) names.push_back(name);
    const auto sources = std::make_shared<views::Sources>();
    const auto open = [&](const std::string& name) -> Result<Table> { return tables.at(name); };
    ARROW_ASSIGN_OR_RAISE(
        const sql::QueryPlan query,
        sources->Plan(sql, names, open, /*needs_positions=*/false, context.pool()));
    return views::MakePushedReader(query.schema(), *context.budget, [=](const views::Push& push) {
      views::Answer(query, *sources, context, push);
    });
  });
}
