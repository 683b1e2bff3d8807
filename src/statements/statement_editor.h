#pragma once

#include "query/run_query.h"
#include "sql/parse/statement.h"
#include "write/edit/row_edits.h"

namespace weir::statements {

struct Statement {
  const std::string& sql;
  const sql::StatementSyntax& syntax;
  const engine::Engine& table;  // The one that it changes.
  const query::NamedSources& sources;
  std::shared_ptr<query::InputTables> inputs;
  MissingColumns missing_columns;  // The table's setting.
};

// Runs it on the snapshot of the edits, under whichever names it reads that table. Other tables are
// read as they are now.
Status MakeEdits(const Statement& statement, write::RowEdits& edits);

}  // namespace weir::statements
