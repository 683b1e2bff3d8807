#include "python/arguments.h"

namespace weir::python {
namespace {

using MirrorWork = std::function<Result<api::Report>(const Mirror&)>;

std::string RunOnMirror(const nb::dict& root, const std::string& source, Caller& caller,
                        const MirrorWork& work, const std::function<void()>& tick = nullptr) {
  const Place place(root, caller);
  const auto whole = [&]() -> Result<api::Report> {
    ARROW_ASSIGN_OR_RAISE(const Mirror mirror, Mirror::Open(source, place.path, place.options));
    return work(mirror);
  };
  return RunForReport(caller, whole, tick);
}

// `on_commit` gets each commit's report. The mirror ends in order once `should_stop` gives true.
std::string RunMirror(const nb::dict& root, const std::string& source, const nb::dict& given,
                      nb::handle on_commit, nb::handle should_stop) {
  Caller caller;
  api::Request request = RequestOf(given, api::CommandsOf(api::Command::kMirror));
  MirrorOptions& options = request.mirror;
  options.write = request.write;
  std::atomic<bool> stops = false;
  options.should_stop = [&] { return stops.load(); };
  options.on_commit = [&](const MirrorCommit& commit) {
    const std::string report = api::JsonLine(api::ToJson(commit));
    // What Python raises here cancels the mirror, and comes out of RunOnMirror.
    ARROW_UNUSED(caller.Ask([&] {
      on_commit(report);
      return Status::OK();
    }));
  };
  MirrorStatus last;
  options.on_status = [&](const MirrorStatus& status) { last = status; };
  const auto run = [&](const Mirror& mirror) -> Result<api::Report> {
    const Status outcome = mirror.Run(options);
    if (!outcome.IsCancelled() || !stops) ARROW_RETURN_NOT_OK(outcome);
    last.is_running = false;
    return api::ToJson(last);
  };
  return RunOnMirror(root, source, caller, run, [&] { stops = stops || nb::bool_(should_stop()); });
}

std::string CallMirror(const nb::dict& root, const std::string& source, const std::string& name) {
  Caller caller;
  return RunOnMirror(root, source, caller, [&](const Mirror& mirror) {
    if (name == "status") return api::ToJson(mirror.GetStatus());
    return name == "verify" ? api::ToJson(mirror.Verify()) : api::ToJson(mirror.Drop());
  });
}

}  // namespace

void BindMirror(nb::module_& module) {
  module.def("run_mirror", RunMirror);
  module.def("call_mirror", CallMirror);
}

}  // namespace weir::python
