#include "statements/run_statement.h"

#include "statements/statement_editor.h"
#include "weir/statement.h"
#include "write/edit/edit_attempt.h"

namespace weir::statements {
namespace {

Result<sql::StatementSyntax> Parse(const std::string& sql) {
  return At("the SQL",
            Guarded([&]() -> Result<sql::StatementSyntax> { return sql::ParseStatement(sql); }));
}

// The word for it on the timeline.
write::Operation OperationOf(const sql::StatementSyntax& syntax) {
  std::set<sql::Verb> verbs;
  for (const auto* actions :
       {&syntax.matched, &syntax.not_matched, &syntax.not_matched_by_source}) {
    for (const sql::ActionSyntax& action : *actions) verbs.insert(action.verb);
  }
  verbs.erase(sql::Verb::kNothing);
  if (verbs == std::set{sql::Verb::kDelete}) return write::Operation::kDelete;
  return verbs == std::set{sql::Verb::kInsert} ? write::Operation::kAppend
                                               : write::Operation::kUpsert;
}

Result<std::string> FindTarget(const std::string& sql, const sql::StatementSyntax& syntax,
                               const query::NamedSources& sources) {
  const sql::Name& typed = syntax.table.table;
  Result<std::string> name = sources.find(typed.text);
  if (name.ok()) return name;
  return At("the SQL", name.status().WithMessage(
                           sql::ErrorAt(sql, typed.offset, name.status().message()).message()));
}

}  // namespace

Result<std::string> TargetOf(const std::string& sql, const query::NamedSources& sources) {
  ARROW_ASSIGN_OR_RAISE(const sql::StatementSyntax syntax, Parse(sql));
  return FindTarget(sql, syntax, sources);
}

Result<WriteResult> Run(const std::string& sql, const query::NamedSources& sources,
                        const std::map<std::string, Input>& inputs, const WriteOptions& options) {
  if (!options.update_columns.empty() || options.missing_columns != MissingColumns::kUnstated)
    return InvalidInput(
        "a statement says itself which columns get values; give no option for that");
  ARROW_ASSIGN_OR_RAISE(const sql::StatementSyntax syntax, Parse(sql));
  ARROW_ASSIGN_OR_RAISE(const std::string name, FindTarget(sql, syntax, sources));
  const Result<engine::Engine> opened = sources.open(name);
  if (!opened.ok() && inputs.contains(name))
    return InvalidInput(name, " is an input, and a statement can change only a table");
  ARROW_ASSIGN_OR_RAISE(const engine::Engine table, At("table " + name, opened));
  std::shared_ptr<query::InputTables> taken;
  const auto attempt = [&](txn::Job& job, scan::Snapshot snapshot,
                           const write::WriteRequest& request) -> Result<WriteResult> {
    if (snapshot.schema.data->num_fields() == 0)
      return InvalidInput("table ", name, " has no columns yet; use it after its first commit");
    if (taken == nullptr) {
      taken = std::make_shared<query::InputTables>(inputs, job.context(), table.options());
      taken->ReadTextFor(snapshot);
    }
    return write::AttemptEdits(job, std::move(snapshot), request, [&](write::RowEdits& edits) {
      return MakeEdits({sql, syntax, table, sources, taken, job.options().missing_columns}, edits);
    });
  };
  return table.Write(
      {.operation = OperationOf(syntax), .options = options, .attempt_edits = attempt});
}

Result<sql::QueryPlan> Check(const std::string& sql, const query::NamedSources& sources,
                             arrow::MemoryPool* pool) {
  ARROW_ASSIGN_OR_RAISE(const sql::StatementSyntax syntax, Parse(sql));
  query::Sources tables;
  ARROW_ASSIGN_OR_RAISE(
      sql::StatementPlan plan,
      sql::PlanStatement(sql, syntax,
                         tables.CatalogOf(sources.find, sources.open, /*needs_positions=*/false),
                         /*needs_sequences=*/false, pool));
  plan.source.outputs.clear();
  return std::move(plan.source);
}

}  // namespace weir::statements

bool weir::IsStatement(const std::string& sql) { return sql::IsStatement(sql); }

arrow::Result<weir::WriteResult> weir::RunStatement(const std::string& sql,
                                                    const std::map<std::string, Table>& tables,
                                                    const std::map<std::string, Input>& inputs,
                                                    const WriteOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const auto sources, query::NamedSources::Of(tables, inputs));
  return statements::Run(sql, sources, inputs, options);
}
