#include "cli/commands/commands.h"
#include "cli/output/row_output.h"

namespace weir::cli {

Status RunRead(const Table& table, const Invocation& call) {
  Progress progress(HidesProgress(call), "Reading");
  ARROW_ASSIGN_OR_RAISE(const auto rows, call.command == Command::kChanges
                                             ? table.Changes(call.read)
                                             : table.Read(call.read));
  return Export(rows, call, progress);
}

Status RunSql(const Invocation& call) {
  Progress progress(HidesProgress(call), "Answering");
  std::map<std::string, Table> tables;
  for (const auto& [name, path] : call.tables) {
    ARROW_ASSIGN_OR_RAISE(Table table, At("table " + name, Table::Open(path, call.options)));
    tables.emplace(name, std::move(table));
  }
  ARROW_ASSIGN_OR_RAISE(const auto rows, RunQuery(call.sql, tables));
  return Export(rows, call, progress);
}

}  // namespace weir::cli
