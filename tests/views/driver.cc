// Creates, refreshes, drops, queries or runs a statement as the command does, but with settings
// that only tests and the benchmark have: it can feign memory pressure, die at a storage call, and
// let a rival commit just before one.
//
// Its one argument is a JSON object. A query's rows go to `out` as an Arrow stream.

#include <arrow/io/file.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <unistd.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "../unit/observed_storage.h"
#include "engine/engine.h"
#include "views/refresh.h"
#include "weir/statement.h"

namespace weir::test {
namespace {

using nlohmann::json;

constexpr int kExitCrashed = 9;

Result<engine::Engine> OpenObserved(const std::string& path, const json& request) {
  static std::atomic<int> calls = 0;
  const TableOptions options{.threads = request.value("threads", 0)};
  Context context = engine::DefaultContext(path, options.threads);
  const auto storage = std::make_shared<ObservedStorage>(context.storage);
  // To die before a call that changes nothing is to die before the next.
  storage->before_call = [crash_at = request.value("crash_at", -1)](const std::string& method,
                                                                    const std::string&) {
    if (method != "List" && method != "Open" && calls++ == crash_at) _exit(kExitCrashed);
    return Status::OK();
  };
  context.storage = storage;
  return engine::Engine::Open(
      std::move(context), "v", options,
      [request](const std::string& other) { return OpenObserved(other, request); });
}

Status Answer(const json& request) {
  std::map<std::string, Table> tables;
  for (const auto& [name, path] : request.at("tables").items()) {
    ARROW_ASSIGN_OR_RAISE(const auto table, OpenObserved(path, request));
    tables.emplace(name, table.handle());
  }
  ARROW_ASSIGN_OR_RAISE(const auto rows, RunQuery(request.at("sql"), tables));
  ARROW_ASSIGN_OR_RAISE(const auto file,
                        arrow::io::FileOutputStream::Open(request.at("out").get<std::string>()));
  ARROW_ASSIGN_OR_RAISE(const auto writer, arrow::ipc::MakeStreamWriter(file, rows->schema()));
  for (const auto& batch : *rows) {
    ARROW_RETURN_NOT_OK(batch);
    ARROW_RETURN_NOT_OK(writer->WriteRecordBatch(**batch));
  }
  return writer->Close();
}

Result<WriteResult> RunOn(const Table& table, const std::string& sql, const json& files) {
  std::map<std::string, Input> inputs;
  for (const auto& [name, path] : files.items()) inputs.emplace(name, Input::FromFiles({path}));
  return RunStatement(sql, {{"t", table}}, inputs);
}

// The SQL calls the table t. The `rival` statement runs before the first call named `rival_at`.
Status Change(const json& request) {
  const std::string path = request.at("table");
  ARROW_ASSIGN_OR_RAISE(const auto table, OpenObserved(path, request));
  const json& inputs = request.at("inputs");
  json report;
  static_cast<ObservedStorage&>(*table.context().storage).before_call =
      [&](const std::string& method, const std::string&) {
        if (method != request.value("rival_at", "") || report.contains("rival_error"))
          return Status::OK();
        ARROW_ASSIGN_OR_RAISE(const Table other, Table::Open(path));
        report["rival_error"] = RunOn(other, request.at("rival"), inputs).status().message();
        return Status::OK();
      };
  const Result<WriteResult> result = RunOn(table.handle(), request.at("statement"), inputs);
  if (!Is(ErrorKind::kInvalidInput, result.status())) ARROW_RETURN_NOT_OK(result);
  report["error"] = result.status().message();
  if (result.ok()) {
    ARROW_RETURN_NOT_OK(result->service_error);
    report.update({{"changed", result->input_rows},
                   {"retries", result->retries},
                   {"spilled_bytes", result->spilled_bytes}});
  }
  std::cout << report << '\n';
  return Status::OK();
}

// Appends without a look at the keys, as Spark's inserts do, and so can store one twice.
Status InsertBlindly(const json& request) {
  ARROW_ASSIGN_OR_RAISE(const auto table, OpenObserved(request.at("table"), request));
  const Input rows = Input::FromFiles({request.at("insert_blindly")});
  return table
      .Write({.operation = write::Operation::kAppend,
              .source = engine::Engine::SourceOf(rows),
              .is_refresh = true})
      .status();
}

Status Drive(const json& request) {
  MemoryBudget::Overrides overrides;
  if (request.contains("pressure")) overrides.pressure = request.at("pressure").get<Pressure>();
  if (request.contains("task_bytes")) overrides.task_bytes = request.at("task_bytes");
  ARROW_RETURN_NOT_OK(MemoryBudget::OfProcess().Configure({}, BudgetScope::kProcess));
  MemoryBudget::OfProcess().Override(overrides);
  if (request.contains("out")) return Answer(request);
  if (request.contains("statement")) return Change(request);
  if (request.contains("insert_blindly")) return InsertBlindly(request);
  ARROW_ASSIGN_OR_RAISE(const auto table, OpenObserved(request.at("view"), request));
  if (request.contains("drop")) return views::DropView(table);
  const RefreshOptions options{.rebuild = request.value("rebuild", false) ? Rebuild::kAlways
                                                                          : Rebuild::kNever};
  ARROW_ASSIGN_OR_RAISE(const RefreshResult result,
                        request.contains("sql") ? views::CreateView(table, request.at("sql"),
                                                                    request.at("tables"), options)
                                                : views::RefreshView(table, options));
  std::cout << json{{"spilled_bytes", result.write.spilled_bytes}} << '\n';
  return result.write.service_error;
}

}  // namespace
}  // namespace weir::test

int main(int argc, char** argv) {
  const arrow::Status status = weir::Guarded(
      [&] { return weir::test::Drive(nlohmann::json::parse(argc == 2 ? argv[1] : "")); });
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
