#include "statements/statement_editor.h"

#include "base/bytes.h"
#include "base/profile.h"
#include "columns/string_column.h"
#include "statements/actions.h"
#include "statements/key_merge.h"

namespace weir::statements {
namespace {

using sql::StatementPlan;

// Rows that one branch keeps for a later one. The first column is a text.
struct SuppliedRows {
  SuppliedRows(const Context& context, std::vector<sql::ColumnId> layout)
      : ids(std::move(layout)), arriving(/*supersedes=*/nullptr, context.work) {}

  void Add(const sql::ColumnMap& columns) {
    Chunk rows;
    for (const sql::ColumnId id : ids) rows.push_back(columns.at(id));
    OrThrow(arriving.Add(0, rows));
  }

  std::vector<sql::ColumnId> ids;
  spine::BatchedInserts arriving;
  std::shared_ptr<spine::Spine> sealed;  // From the first scan on.
};

class StatementEditor {
 public:
  StatementEditor(const Statement& statement, write::RowEdits& edits)
      : statement_(statement),
        edits_(edits),
        context_(edits.context()),
        sources_(statement.inputs) {}

  void Run() {
    plan_ = OrThrow(sql::PlanStatement(statement_.sql, statement_.syntax, Catalog(),
                                       edits_.is_by_copy(), context_.pool()));
    OrThrow(CheckErasesNothing());
    BeginStage(JobStage::kQuery);
    ActionRunner inserts(plan_, plan_.not_matched, edits_);
    if (statement_.syntax.on) {
      Merge(inserts);
    } else if (statement_.syntax.source) {
      RunSource(
          [&](const Chunk& rows) { inserts.Run(plan_.source.OutputsById(rows), RowCount(rows)); });
    }
    ActionRunner others(plan_, plan_.not_matched_by_source, edits_);
    RunBranch(plan_.not_matched_by_source, std::bind_front(&ActionRunner::Run, &others));
  }

  // Whether it has stopped early, since its edits are sure to be refused for changing a row twice.
  bool has_met_repeats() const { return has_met_repeats_; }

 private:
  // As an upsert, it does not guess whether a member that a row lacks means null or no change.
  Status CheckErasesNothing() const {
    if (statement_.missing_columns == MissingColumns::kNull) return Status::OK();
    for (const auto& [column, input] : statement_.inputs->SparseColumns()) {
      for (const sql::Action& action : plan_.matched.actions) {
        if (!action.taken_by_name.contains(column)) continue;
        return InvalidInput("some rows of ", input, " lack ", column,
                            " or a field of it, and UPDATE SET * would erase the stored value. To ",
                            "keep it, SET each column, as in ", column, " = coalesce(source.",
                            column, ", target.", column, "); to erase it, give ",
                            HoodieOption(kMissingColumnsKey, "null"));
      }
    }
    return Status::OK();
  }

  sql::Catalog Catalog() {
    sql::Catalog catalog = sources_.CatalogOf(statement_.sources.find, statement_.sources.open,
                                              /*needs_positions=*/false);
    catalog.columns_of = [this, others = catalog.columns_of](const std::string& name) {
      const Result<engine::Engine> table = statement_.sources.open(name);
      if (table.ok() && table->context().storage->Describe("") == context_.storage->Describe("")) {
        sources_.used().emplace(name, query::TableSource::Of(statement_.table, edits_.snapshot()));
        own_names_.insert(name);
      }
      return others(name);
    };
    return catalog;
  }

  void Scan(const sql::Plan& scan, const query::Sink& sink) {
    if (scan.kind == sql::Plan::kScan) {
      if (!own_names_.contains(scan.table)) return sources_.scanner()(scan, sink);
      edits_.DependOn(scan.filter);
      return sources_.scanner()(scan, [&](const query::Delta& delta) {
        rows_scanned_ += delta.rows();
        sink(delta);
      });
    }
    SuppliedRows& rows = supplied_.at(scan.table);
    if (rows.sealed == nullptr) rows.sealed = OrThrow(rows.arriving.Finish());
    OrThrow(ForEachChunk(*rows.sealed->Scan(0, context_.sizes().chunk), [&](const Chunk& chunk) {
      query::Delta delta{.weights = query::UnitWeights(RowCount(chunk), context_.pool())};
      for (size_t i = 0; i < chunk.size(); ++i) delta.columns[rows.ids[i]] = chunk[i];
      sink(delta);
      return Status::OK();
    }));
  }

  void RunSource(const query::Push& push) {
    query::Answer(plan_.source, context_, std::bind_front(&StatementEditor::Scan, this), push);
  }

  void RunBranch(const sql::Branch& branch, const MergeSinks::Rows& take) {
    if (branch.rows == nullptr) return;
    BeginStage(JobStage::kQuery);
    sql::QueryPlan query{.sql = plan_.source.sql, .types = plan_.source.types, .root = branch.rows};
    for (const sql::ColumnId id : branch.rows->columns) query.outputs.push_back({.column = id});
    query::Answer(query, context_, std::bind_front(&StatementEditor::Scan, this),
                  [&](const Chunk& rows) { take(query.OutputsById(rows), RowCount(rows)); });
  }

  SuppliedRows& Supply(const char* name, const std::vector<sql::ColumnId>& ids) {
    return supplied_.try_emplace(name, context_, ids).first->second;
  }

  void KeepSource() {
    std::vector<sql::ColumnId> ids = {plan_.source_row};
    for (const auto& output : plan_.source.outputs) ids.push_back(output.column);
    SuppliedRows& kept = Supply(StatementPlan::kSource, ids);
    uint64_t number = 0;
    RunSource([&](const Chunk& rows) {
      StringColumnBuilder numbers(context_.pool());
      std::string bytes;
      for (int64_t row = 0; row < RowCount(rows); ++row, bytes.clear()) {
        AppendBigEndian(number++, bytes);
        numbers.Append(bytes);
      }
      sql::ColumnMap columns = plan_.source.OutputsById(rows);
      (columns[plan_.source_row] = numbers.Finish())->type = arrow::binary();
      kept.Add(columns);
    });
  }

  void Merge(ActionRunner& inserts) {
    ActionRunner updates(plan_, plan_.matched, edits_);
    SuppliedRows& targets = Supply(StatementPlan::kMatchedTargets, plan_.address);
    const MergeSinks sinks{.pairs =
                               [&](const sql::ColumnMap& columns, int64_t rows) {
                                 if (plan_.not_matched_by_source.rows != nullptr)
                                   targets.Add(columns);
                                 updates.Run(columns, rows);
                               },
                           .unmatched_sources = std::bind_front(&ActionRunner::Run, &inserts)};
    if (MergeByKey(plan_, edits_, std::bind_front(&StatementEditor::RunSource, this), sinks))
      return;

    KeepSource();
    SuppliedRows& sources = Supply(StatementPlan::kMatchedSources, {plan_.source_row});
    RunBranch(plan_.matched, [&](const sql::ColumnMap& columns, int64_t rows) {
      if (plan_.not_matched.rows != nullptr) sources.Add(columns);
      sinks.pairs(columns, rows);
      // A mistaken ON can give as many pairs as the product of both sides.
      has_met_repeats_ = edits_.count() > rows_scanned_;
      if (has_met_repeats_) OrThrow(Status::Cancelled("a row is changed twice"));
    });
    RunBranch(plan_.not_matched, sinks.unmatched_sources);
  }

  const Statement& statement_;
  write::RowEdits& edits_;
  const Context& context_;
  query::Sources sources_;
  std::set<std::string> own_names_;        // Of the table that it changes.
  std::atomic<int64_t> rows_scanned_ = 0;  // Of that table.
  bool has_met_repeats_ = false;
  StatementPlan plan_;
  std::map<std::string, SuppliedRows> supplied_;
};

}  // namespace

Status MakeEdits(const Statement& statement, write::RowEdits& edits) {
  // A source row may match one copy of a key and not another, which leaves no trace in the edits.
  if (statement.syntax.on && !statement.syntax.not_matched_by_source.empty() && !edits.is_by_copy())
    return write::MetCopies();
  StatementEditor editor(statement, edits);
  const Status status = Guarded([&] {
    editor.Run();
    return Status::OK();
  });
  if (!editor.has_met_repeats()) ARROW_RETURN_NOT_OK(status);
  const std::string blank = statement.inputs->FindBlank();
  if (blank.empty() || edits.count() == 0) return Status::OK();
  return InvalidInput("the input ", blank, " is empty and names no columns, as when an export has ",
                      "failed, and the statement would change ", edits.count(),
                      edits.count() == 1 ? " row" : " rows",
                      "; if no rows are meant, give a CSV file with just a header");
}

}  // namespace weir::statements
