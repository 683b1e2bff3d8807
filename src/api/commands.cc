#include "api/commands.h"

#include <filesystem>

#include "base/local_path.h"
#include "engine/engine.h"
#include "state/settings.h"

namespace weir::api {

std::span<const CommandNames> AllCommands() {
  using enum Command;
  static constexpr CommandNames kAll[] = {
      {kUpsert, "upsert", "Table::Upsert", "Table.upsert"},
      {kAppend, "append", "Table::Append", "Table.append"},
      {kOverwrite, "overwrite", "Table::Overwrite", "Table.overwrite"},
      {kDelete, "delete", "Table::Delete", "Table.delete"},
      {kRevert, "revert", "Table::Revert", "Table.revert", "revert"},
      // On the command line, `query` takes statements too.
      {kStatement, "statement", "weir::RunStatement", "weir.execute"},
      {kIngest, "ingest", "weir::Ingest", "Table.ingest"},
      {kRead, "read", "Table::Read", "Table.read"},
      {kChanges, "changes", "Table::Changes", "Table.changes"},
      {kFiles, "files", "Table::Files", "Table.files"},
      {kInfo, "info", "Table::Info", "Table.info"},
      {kTimeline, "timeline", "Table::Timeline", "Table.history"},
      {kCheck, "check", "Table::Check", "Table.check", "check"},
      {kSync, "sync", "weir::Sync", "Table.sync"},
      {kPublish, "publish", "Table::Publish", "Table.publish", "publish"},
      {kQuery, "query", "weir::RunQuery", "weir.query"},
      {kServe, "serve"},
      {kMirror, "mirror", "Mirror::Run", "Mirror.run"},
      {kShowMirror, "mirror --status", "Mirror::GetStatus", "Mirror.status"},
      {kVerifyMirror, "mirror --verify", "Mirror::Verify", "Mirror.verify"},
      {kDropMirror, "mirror --drop", "Mirror::Drop", "Mirror.drop"},
      {kCreateView, "view create", "View::Create", "View.create"},
      {kRefreshView, "view refresh", "View::Refresh", "View.refresh", "refresh"},
      {kShowView, "view show", "View::Info", "View.describe"},
      {kDropView, "view drop", "View::Drop", "View.drop"},
      {kConfig, "config", "Table::ChangeSettings", "Table.change_settings"},
      {kAlter, "alter", "Table::Alter", "Table.alter", "alter"},
      {kDropMetadata, "metadata drop", "Table::DropMetadata", "Table.drop_metadata"},
      {kCompact, "compact", "Table::Compact", "Table.compact", "compact"},
      {kClean, "clean", "Table::Clean", "Table.clean", "clean"},
      {kArchive, "archive", "Table::Archive", "Table.archive", "archive"},
      {kCluster, "cluster", "Table::Cluster", "Table.cluster", "cluster"},
      {kPurge, "purge", "Table::Purge", "Table.purge", "purge"},
      {kRestore, "restore", "Table::Restore", "Table.restore", "restore"},
      {kCreateSavepoint, "savepoint create", "Table::CreateSavepoint", "Table.create_savepoint",
       "create_savepoint"},
      {kListSavepoints, "savepoint list", "Table::Savepoints", "Table.savepoints", "savepoints"},
      {kDropSavepoint, "savepoint drop", "Table::DropSavepoint", "Table.drop_savepoint",
       "drop_savepoint"},
  };
  return kAll;
}

const CommandNames& CommandNamed(std::string_view words) {
  const auto found = std::ranges::find(AllCommands(), words, &CommandNames::words);
  if (found == AllCommands().end()) throw std::logic_error(Concat("there is no command ", words));
  return *found;
}

Result<WriteResult> RunWrite(const Table& table, Command command, const Request& request,
                             const std::optional<Input>& input) {
  if (command == Command::kRevert || command == Command::kRestore) {
    WriteOptions options = request.write;
    options.dry_run |= request.service.dry_run;
    if (!request.savepoint.empty())
      return InvalidInput("give either a savepoint or ", Option("to"), ", not both");
    return command == Command::kRevert ? table.Revert(request.instant, options)
                                       : table.RestoreTo(request.to, options);
  }
  const std::string& where = request.read.where;
  if (!input) return table.DeleteWhere(where, request.write);
  if (command == Command::kOverwrite && !where.empty())
    return table.OverwriteWhere(*input, where, request.write);
  if (command == Command::kUpsert) return table.Upsert(*input, request.write);
  if (command == Command::kOverwrite) return table.Overwrite(*input, request.scope, request.write);
  return command == Command::kAppend ? table.Append(*input, request.write)
                                     : table.Delete(*input, request.write);
}

Result<ServiceResult> RunService(const Table& table, Command command, const Request& request) {
  const ServiceOptions& options = request.service;
  if (command == Command::kCompact) return table.Compact(options);
  if (command == Command::kClean) return table.Clean(options);
  if (command == Command::kArchive) return table.Archive(options);
  if (command == Command::kCluster) return table.Cluster(options);
  if (command == Command::kPurge) return table.Purge(options);
  WEIR_ASSERT(command == Command::kRestore);
  if (!request.write.if_unchanged_since.empty())
    return InvalidInput(Option("if_unchanged_since"), " goes with ", Option("to"),
                        ", not with a savepoint");
  return table.Restore(request.savepoint, options);
}

Status SqlSources::Add(const std::string& name, const std::string& path,
                       const TableOptions& options, const InputOptions& input) {
  inputs.emplace(name, Input::FromFiles({path}, input));
  std::error_code ignored;
  const auto local = std::filesystem::status(LocalPath(path).ValueOr(path), ignored);
  if (path == "-" || (exists(local) && !is_directory(local))) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(Table table, At("table " + name, Table::Open(path, options)));
  tables.emplace(name, std::move(table));
  return Status::OK();
}

Result<Report> RunForReport(const Table& table, Command command, const Request& request) {
  if (command == Command::kRevert || !request.to.empty()) {
    const auto start = std::chrono::steady_clock::now();
    ARROW_ASSIGN_OR_RAISE(const WriteResult result,
                          RunWrite(table, command, request, std::nullopt));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    return ToJson(Timed{result, elapsed.count()});
  }
  switch (command) {
    case Command::kFiles:
      return ToJson(table.Files(request.read));
    case Command::kInfo:
      return ToJson(table.Info(request.counting));
    case Command::kTimeline:
      return ToJson(table.Timeline(request.read.since));
    case Command::kCheck:
      return ToJson(table.Check());
    case Command::kSync:
      return ToJson(request.options.sync(table, request.sync));
    case Command::kPublish:
      return ToJson(table.Publish(request.publish));
    case Command::kAlter:
      return ToJson(table.Alter(request.alter));
    case Command::kDropMetadata:
      return ToJson(table.DropMetadata(request.service));
    case Command::kCreateSavepoint:
      return ToJson(table.CreateSavepoint(request.savepoint, request.comment, request.service));
    case Command::kListSavepoints:
      return ToJson(table.Savepoints());
    case Command::kDropSavepoint:
      return ToJson(table.DropSavepoint(request.savepoint, request.service));
    default:
      return ToJson(RunService(table, command, request));
  }
}

}  // namespace weir::api
