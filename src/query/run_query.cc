#include "query/run_query.h"

#include <deque>

#include "columns/chunk.h"
#include "engine/engine.h"
#include "engine/profiled_reader.h"
#include "query/operators.h"
#include "sql/parse/statement.h"
#include "weir/view.h"

namespace weir::query {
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

// Null if the plan does more than to filter and project one scan.
const sql::Plan* OnlyScanOf(const sql::Plan& plan) {
  if (plan.kind == sql::Plan::kScan) return &plan;
  const bool is_plain = plan.kind == sql::Plan::kFilter || plan.kind == sql::Plan::kProject;
  return is_plain ? OnlyScanOf(*plan.inputs[0]) : nullptr;
}

// Puts the rows of a scan's task through a plan that only filters and projects, as many at a time
// as make about a chunk. Where none of them is left the chunk is empty, so that no call takes long.
class RowByRow : public ChunkStream {
 public:
  RowByRow(const sql::QueryPlan& query, const TableSource& source, const Context& context,
           std::unique_ptr<ChunkStream> rows)
      : query_(query), source_(source), context_(context), rows_(std::move(rows)) {}

  Result<std::optional<Chunk>> Next() override {
    if (made_.empty()) {
      if (!unused_) ARROW_RETURN_NOT_OK(rows_->Next().Value(&unused_));
      if (!unused_) return std::nullopt;
      Chunk& input = *unused_;
      Advance(input);
      if (RowCount(input) == 0) unused_.reset();
    }
    if (made_.empty()) return NoRows();
    std::optional<Chunk> chunk = std::move(made_.front());
    made_.pop_front();
    return chunk;
  }

 private:
  Result<Chunk> NoRows() const {
    ARROW_ASSIGN_OR_RAISE(const auto batch,
                          arrow::RecordBatch::MakeEmpty(query_.schema(), context_.pool()));
    return batch->column_data();
  }

  void Advance(Chunk& input) {
    const int64_t rows = std::min(most_rows_, RowCount(input));
    Chunk taken;
    for (ColumnPtr& column : input) {
      taken.push_back(column->Slice(0, rows));
      column = column->Slice(rows, column->length - rows);
    }
    const auto scanner = [&](const sql::Plan& scan, const Sink& sink) {
      sink(source_.DeltaOf(scan, taken));
    };
    Circuit circuit(query_, context_.work, scanner, /*state=*/nullptr, /*is_first_step=*/true,
                    most_rows_);
    circuit.Run(*query_.root, [&](const Delta& delta) {
      Chunk& columns = made_.emplace_back();
      for (const auto& output : query_.outputs) columns.push_back(delta.columns.at(output.column));
    });
    most_rows_ = circuit.RowsAfter(most_rows_, rows, circuit.evaluated_bytes());
  }

  const sql::QueryPlan& query_;
  const TableSource& source_;
  const Context& context_;
  std::unique_ptr<ChunkStream> rows_;
  std::optional<Chunk> unused_;
  std::deque<Chunk> made_;
  int64_t most_rows_ = sql::kFirstRows;
};

}  // namespace

Result<PlannedQuery> PlannedQuery::Make(const std::string& sql, const sql::Catalog::Find& find,
                                        const Sources::Open& open, arrow::MemoryPool* pool,
                                        std::shared_ptr<InputTables> inputs) {
  if (sql::IsStatement(sql))
    return InvalidInput("this SQL changes a table, and so has no answer; run it with ",
                        CallTo("statement"));
  PlannedQuery query;
  query.sources_ = std::make_shared<Sources>(std::move(inputs));
  ARROW_ASSIGN_OR_RAISE(sql::QueryPlan plan,
                        query.sources_->Plan(sql, find, open, /*needs_positions=*/false, pool));
  query.plan_ = std::make_shared<const sql::QueryPlan>(std::move(plan));
  return query;
}

bool PlannedQuery::is_row_by_row() const {
  return plan_->order_by.empty() && plan_->skipped == 0 && OnlyScanOf(*plan_->root) != nullptr;
}

Result<scan::ReadTasks> PlannedQuery::Tasks(const Context& context) const {
  const sql::Plan& scan = *OnlyScanOf(*plan_->root);
  const TableSource& source = sources_->used().at(scan.table);
  ARROW_ASSIGN_OR_RAISE(scan::ReadTasks tasks, source.TasksOf(scan, context));
  tasks.schema = plan_->schema();
  tasks.limit = plan_->limit;
  tasks.open = [query = *this, &source, open = std::move(tasks.open)](
                   const Context& own, size_t task) -> Result<std::unique_ptr<ChunkStream>> {
    ARROW_ASSIGN_OR_RAISE(auto rows, open(own, task));
    return std::make_unique<RowByRow>(query.plan(), source, own, std::move(rows));
  };
  return tasks;
}

Result<NamedSources> NamedSources::Of(const std::map<std::string, Table>& tables,
                                      const std::map<std::string, Input>& inputs) {
  std::vector<std::string> names;
  std::ranges::copy(std::views::keys(tables), std::back_inserter(names));
  std::ranges::copy_if(std::views::keys(inputs), std::back_inserter(names),
                       [&](const std::string& name) { return !tables.contains(name); });
  ARROW_ASSIGN_OR_RAISE(sql::Catalog::Find find, FindAmong(names));
  return NamedSources{std::move(find),
                      [&tables](const std::string& name) -> Result<engine::Engine> {
                        if (tables.contains(name)) return engine::Engine::Of(tables.at(name));
                        return MakeError(ErrorKind::kNotFound, "it is no table");
                      }};
}

void Answer(const sql::QueryPlan& query, const Context& context, const Circuit::Scanner& scanner,
            const Push& push) {
  const Lease lease = OrThrow(context.work->Admit(1));
  Circuit circuit(query, context.work, scanner, /*state=*/nullptr,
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

}  // namespace weir::query

arrow::Result<std::shared_ptr<arrow::RecordBatchReader>> weir::RunQuery(
    const std::string& sql, const std::map<std::string, Table>& tables,
    const std::map<std::string, Input>& inputs) {
  return engine::OpenProfiled(
      JobStage::kQuery, [&]() -> Result<std::shared_ptr<arrow::RecordBatchReader>> {
        const engine::Engine* first =
            tables.empty() ? nullptr : &engine::Engine::Of(tables.begin()->second);
        const Context context =
            first != nullptr ? first->ForReading()
                             : engine::DefaultContext("", inputs.empty() ? 1 : 0).WithWorkspace();
        ARROW_ASSIGN_OR_RAISE(const auto named, query::NamedSources::Of(tables, inputs));
        const auto taken = std::make_shared<query::InputTables>(
            inputs, context, first != nullptr ? first->options() : TableOptions());
        ARROW_ASSIGN_OR_RAISE(
            const auto query,
            query::PlannedQuery::Make(sql, named.find, named.open, context.pool(), taken));
        return query::MakePushedReader(
            query.plan().schema(), *context.budget,
            [=](const query::Push& push) { query.Answer(context, push); });
      });
}
