#include "flight/methods/methods.h"
#include "flight/methods/writes.h"

namespace weir::flight {
namespace {

using TableAction = std::function<Result<api::Report>(const Table&)>;

// The command asks on the terminal before the same.
void RequireConsent(Fields& fields, bool destroys_history) {
  if (!fields.Flag("yes").value_or(false) && destroys_history)
    OrThrow(InvalidInput(
        "this destroys history for good; add \"yes\": true, or try it with \"dry_run\": true"));
}

TableAction ParseService(const std::string& type, Fields& fields) {
  ServiceOptions options{.dry_run = fields.Flag("dry_run").value_or(false)};
  if (type == "create_savepoint") {
    return
        [options, time = fields.Text("at"), comment = fields.Text("comment")](const Table& table) {
          return api::AsReport(table.CreateSavepoint(time, comment, options), api::SavepointToJson);
        };
  }
  if (type == "drop_savepoint" || type == "restore") {
    RequireConsent(fields, !options.dry_run);
    return [options, type, instant = fields.RequiredText("savepoint")](const Table& table) {
      return type == "restore"
                 ? api::AsReport(table.Restore(instant, options), api::ServiceToJson)
                 : api::AsReport(table.DropSavepoint(instant, options), api::SavepointToJson);
    };
  }
  if (type == "clean") options.retain = fields.Text("retain");
  if (type == "cluster") options.sort_by = fields.List("sort_by");
  RequireConsent(fields, !options.dry_run && (type == "purge" || !options.retain.empty()));
  return [=](const Table& table) { return api::RunServiceNamed(table, type, options); };
}

TableAction ParseRefresh(Call& call, Fields& fields) {
  const std::optional<bool> rebuilds = fields.Flag("rebuild");
  const RefreshOptions options{.rebuild = !rebuilds   ? Rebuild::kIfNeeded
                                          : *rebuilds ? Rebuild::kAlways
                                                      : Rebuild::kNever};
  return [&call, options](const Table& view) -> Result<api::Report> {
    const auto start = SteadyClock::now();
    ARROW_ASSIGN_OR_RAISE(const RefreshResult result, api::RefreshInLake(view, options));
    const std::chrono::duration<double> elapsed = SteadyClock::now() - start;
    RecordCommit(call, result.write);
    return api::RefreshToJson(result, elapsed.count());
  };
}

Result<api::Report> ListSavepointsOf(const Table& table) {
  return api::AsList(table.Savepoints(), api::SavepointToJson);
}

}  // namespace

std::vector<wire::ActionType> OwnActions() {
  return {{"health", "Answers while the server takes calls"},
          {"metrics", "The metrics, in Prometheus's text format"},
          {"compact", "Merges logs into base files: {table, dry_run}"},
          {"clean", "Deletes files beyond the retention: {table, retain, yes, dry_run}"},
          {"archive", "Moves old instants off the active timeline: {table, dry_run}"},
          {"cluster", "Merges small files, or sorts all: {table, sort_by, dry_run}"},
          {"purge", "Removes deleted rows and all history: {table, yes, dry_run}"},
          {"check", "Looks for duplicate keys and missing or damaged files: {table}"},
          {"create_savepoint",
           "Keeps a commit's files from the cleaner: {table, at, comment, dry_run}"},
          {"savepoints", "Lists them: {table}"},
          {"drop_savepoint", "Lets the cleaner pass one: {table, savepoint, yes, dry_run}"},
          {"restore", "Undoes all commits after one: {table, savepoint, yes, dry_run}"},
          {"refresh", "Brings a view up to date: {table, rebuild}"}};
}

Result<std::string> RunAction(ServerState& server, Call& call, const wire::Action& action) {
  const std::string& type = action.type;
  if (type == "health") return api::JsonLine({{"status", "serving"}});
  if (type == "metrics") return server.metrics->Text();
  const bool only_reads = type == "check" || type == "savepoints";
  if (!only_reads) ARROW_RETURN_NOT_OK(CheckMayWrite(call));
  ARROW_ASSIGN_OR_RAISE(Fields fields,
                        Fields::Parse(action.body ? std::string_view(*action.body) : ""));
  const std::string name = call.record.table = fields.RequiredText("table");
  TableAction run = ListSavepointsOf;
  if (type == "check")
    run = [](const Table& table) { return api::AsReport(table.Check(), api::CheckToJson); };
  if (!only_reads)
    run = type == "refresh" ? ParseRefresh(call, fields) : ParseService(type, fields);
  ARROW_RETURN_NOT_OK(fields.CheckAllUsed());
  ARROW_ASSIGN_OR_RAISE(const Table table, server.lake.OpenTable(name, call.stop.get_token()));
  Semaphore::Pass turn;
  if (type != "savepoints") ARROW_RETURN_NOT_OK(server.actions.Enter(call, name).Value(&turn));
  ARROW_ASSIGN_OR_RAISE(const api::Report report, run(table));
  // A savepoint has no path, and its comment is the user's.
  return api::JsonLine(type.find("savepoint") != std::string::npos ? report
                                                                   : server.conceal.Json(report));
}

}  // namespace weir::flight
