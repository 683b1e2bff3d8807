// Creates, refreshes, drops or queries as the command does, but with settings that only tests and
// the benchmark have: it can feign memory pressure, and die at a storage call.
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

Status Drive(const json& request) {
  MemoryBudget::Overrides overrides;
  if (request.contains("pressure")) overrides.pressure = request.at("pressure").get<Pressure>();
  if (request.contains("task_bytes")) overrides.task_bytes = request.at("task_bytes");
  ARROW_RETURN_NOT_OK(MemoryBudget::OfProcess().Configure({}, BudgetScope::kProcess));
  MemoryBudget::OfProcess().Override(overrides);
  if (request.contains("out")) return Answer(request);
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
