#include "base/mutex.h"
#include "distributed/worker_pool.h"
#include "python/arguments.h"

namespace weir::python {
namespace {

using nlohmann::json;

// Make and destroy it with the GIL.
struct Writing {
  Caller caller;
  api::Command command;
  api::Request request;
  std::optional<Input> input;
  // It is held here so that no thread of the engine lets go of it last.
  std::shared_ptr<arrow::RecordBatchReader> pieces;

  // Every write takes an upsert's options, and the engine refuses those that make no sense.
  explicit Writing(const nb::dict& given)
      : command(api::CommandNamed(Taken<std::string>(given, "operation")).command),
        request(RequestOf(given, api::CommandsOf(command, api::Command::kUpsert))) {
    if (given.contains("pieces")) {
      pieces = ReadCapsules(given["pieces"], caller);
      input = Input::FromReader(pieces, request.input.schema);
    } else if (given.contains("files")) {
      std::vector<std::string> paths;
      for (const nb::bytes& path : Taken<std::vector<nb::bytes>>(given, "files"))
        paths.push_back(TextOf(path));
      input = Input::FromFiles(std::move(paths), request.input);
    }
  }

  distributed::WriteCall call() const {
    using enum write::Operation;
    const auto overwrite =
        request.scope == OverwriteScope::kTable ? kOverwriteTable : kOverwritePartitions;
    const std::array operations = {kUpsert, kAppend, overwrite, kDelete};  // As in api::Command.
    return {operations.at(static_cast<size_t>(command)), input.value_or(Input::FromReader(nullptr)),
            request.write};
  }
};

// Keeps the latest progress of a write, for Python's thread to pass on to the user's function.
class ProgressRelay {
 public:
  ProgressRelay(const nb::dict& given, WriteOptions& options) : given_(given) {
    options.progress = [this](const WriteProgress& progress) {
      const MutexLock lock(mutex_);
      latest_ = progress;
    };
  }

  // It needs the GIL.
  void Tell() {
    if (!given_.contains("progress")) return;
    MutexLock lock(mutex_);
    const WriteProgress now = latest_;
    lock.unlock();
    given_["progress"](now.input_rows, now.tasks, now.tasks_done);
  }

 private:
  const nb::dict& given_;
  Mutex mutex_;
  WriteProgress latest_ GUARDED_BY(mutex_);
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
  if (given.contains("workers")) workers = WorkersOf(given["workers"], writing.caller);
  ProgressRelay progress(given, writing.request.write);
  const auto write = [&](const Table& opened) -> Result<api::Report> {
    ARROW_ASSIGN_OR_RAISE(
        const WriteResult result,
        workers.run ? distributed::Write(opened, writing.call(), workers)
                    : api::RunWrite(opened, writing.command, writing.request, writing.input));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    ARROW_UNUSED(writing.caller.Ask([&] {
      progress.Tell();
      return Status::OK();
    }));
    return api::ToJson(api::Timed{result, elapsed.count()});
  };
  return RunOn(table, writing.caller, write, [&] { progress.Tell(); });
}

// `on_commit` gets each commit's report. The ingest ends in order once `should_stop` gives true.
void IngestInto(const nb::dict& table, const nb::bytes& source, const nb::dict& given,
                nb::handle on_commit, nb::handle should_stop) {
  Caller caller;
  api::Request request =
      RequestOf(given, api::CommandsOf(api::Command::kIngest, api::Command::kUpsert));
  ProgressRelay progress(given, request.write);
  IngestOptions& options = request.ingest;
  options.input = request.input;
  options.write = request.write;
  std::atomic<bool> stops = false;
  options.should_stop = [&] { return stops.load(); };
  const auto tick = [&] {
    progress.Tell();
    if (nb::bool_(should_stop())) stops = true;
  };
  options.on_commit = [&](const IngestCommit& commit) {
    const std::string report =
        api::JsonLine(api::ToJson(api::Timed{commit.write, commit.time.count()}));
    // What Python raises here cancels the ingest, and comes out of RunOn.
    ARROW_UNUSED(caller.Ask([&] {
      on_commit(report);
      tick();
      return Status::OK();
    }));
  };
  const auto ingest = [&, path = TextOf(source)](const Table& opened) -> Result<api::Report> {
    ARROW_RETURN_NOT_OK(Ingest(opened, path, options));
    return api::Report();
  };
  RunOn(table, caller, ingest, tick);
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
  return RunOn(table, caller, [&](const Table& opened) {
    return api::ToJson(distributed::Compact(opened, workers));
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
  module.def("ingest", IngestInto);
  module.def("create", Create);
  module.def("compact_with", CompactWith);
  module.def("place_rows", PlacePiece);
  module.def("write_part", WriteOnePart);
  module.def("compact_part", CompactOnePart);
}

}  // namespace weir::python
