#include "distributed/worker_pool.h"
#include "python/arguments.h"
#include "python/capsules.h"

namespace weir::python {
namespace {

using nlohmann::json;

// Make and destroy it with the GIL.
struct Writing {
  Caller caller;
  write::WriteRequest request;
  std::optional<Input> input;
  std::shared_ptr<arrow::RecordBatchReader>
      pieces;  // So that no thread of the engine lets go last.

  explicit Writing(const nb::dict& given) : request(WriteRequestOf(given)) {
    if (given.contains("pieces")) {
      pieces = ReadCapsules(given["pieces"], caller);
      input = Input::FromReader(pieces);
    } else if (given.contains("files")) {
      std::vector<std::string> paths;
      for (const nb::bytes& path : Taken<std::vector<nb::bytes>>(given, "files"))
        paths.push_back(TextOf(path));
      input = Input::FromFiles(std::move(paths), InputOptionsOf(given));
    }
    if (input) request.source = engine::Engine::SourceOf(*input);
  }

  distributed::WriteCall call() const {
    return {request.operation, input.value_or(Input::FromReader(nullptr)), request.options,
            request.repeated_key_remedy};
  }
};

// `workers` has `parts`, and `run`, which takes an order and gives the reports, all as JSON.
distributed::WorkerPool WorkersOf(nb::handle workers, Caller& caller) {
  const auto run = [workers, &caller](const json& order) -> Result<std::vector<json>> {
    std::vector<std::string> texts;
    ARROW_RETURN_NOT_OK(caller.Ask([&] {
      texts = nb::cast<std::vector<std::string>>(workers.attr("run")(order.dump()));
      return Status::OK();
    }));
    std::vector<json> reports;
    reports.reserve(texts.size());
    for (const std::string& text : texts) reports.push_back(json::parse(text));
    return reports;
  };
  return {nb::cast<int>(workers.attr("parts")), run};
}

std::string Write(const nb::dict& table, const nb::dict& given) {
  const auto start = std::chrono::steady_clock::now();
  Writing writing(given);
  distributed::WorkerPool workers;
  if (given.contains("crew")) {
    workers = WorkersOf(given["crew"], writing.caller);
  }
  std::mutex mutex;
  WriteProgress latest;
  writing.request.options.progress = [&](const WriteProgress& progress) {
    const std::scoped_lock lock(mutex);
    latest = progress;
  };
  const auto tell = [&] {
    if (!given.contains("progress")) return;
    std::unique_lock lock(mutex);
    const WriteProgress now = latest;
    lock.unlock();
    given["progress"](now.input_rows, now.tasks, now.tasks_done);
  };
  const auto write = [&](const Table& opened) -> Result<api::Report> {
    ARROW_ASSIGN_OR_RAISE(const WriteResult result,
                          workers.run ? distributed::Write(opened, writing.call(), workers)
                                      : engine::Engine::Of(opened).Write(writing.request));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    ARROW_UNUSED(writing.caller.Ask([&] {
      tell();
      return Status::OK();
    }));
    return api::WriteToJson(result, elapsed.count());
  };
  return RunOn(table, writing.caller, write, tell);
}

void Create(const nb::dict& table, nb::handle schema) {
  Caller caller;
  const auto columns = SchemaOfCapsule(schema);
  RunOn(table, caller, [&](const Table& opened) -> Result<api::Report> {
    ARROW_RETURN_NOT_OK(opened.Create(*columns));
    return api::Report();
  });
}

std::string CompactWith(const nb::dict& table, nb::handle given) {
  Caller caller;
  const distributed::WorkerPool workers = WorkersOf(given, caller);
  return RunOn(table, caller, [&](const Table& opened) -> Result<api::Report> {
    ARROW_ASSIGN_OR_RAISE(const ServiceResult result, distributed::Compact(opened, workers));
    return api::ServiceToJson(result);
  });
}

std::string RunStep(const nb::dict& table, Caller& caller,
                    const std::function<Result<json>(const Table&)>& step) {
  return RunOn(table, caller, [&](const Table& opened) -> Result<api::Report> {
    ARROW_ASSIGN_OR_RAISE(const json report, step(opened));
    return api::Report(report);
  });
}

nb::tuple PlacePiece(const nb::dict& table, const nb::dict& given, const std::string& order) {
  Writing writing(given);
  std::vector<int32_t> parts;
  const std::string report = RunStep(table, writing.caller, [&](const Table& opened) {
    return distributed::PlaceRows(opened, writing.call(), json::parse(order), parts);
  });
  return nb::make_tuple(report, nb::bytes(parts.data(), parts.size() * sizeof(int32_t)));
}

std::string WriteOnePart(const nb::dict& table, const nb::dict& given, const std::string& order,
                         int part) {
  Writing writing(given);
  return RunStep(table, writing.caller, [&](const Table& opened) {
    return distributed::WritePart(opened, writing.call(), json::parse(order), part);
  });
}

std::string CompactOnePart(const nb::dict& table, const std::string& order, int part) {
  Caller caller;
  return RunStep(table, caller, [&](const Table& opened) {
    return distributed::CompactPart(opened, json::parse(order), part);
  });
}

}  // namespace

void BindWrites(nb::module_& module) {
  module.def("write", Write);
  module.def("create", Create);
  module.def("compact_with", CompactWith);
  module.def("place_rows", PlacePiece);
  module.def("write_part", WriteOnePart);
  module.def("compact_part", CompactOnePart);
}

}  // namespace weir::python
