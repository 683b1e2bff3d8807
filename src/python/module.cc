#include <ranges>

#include "base/version.h"
#include "python/arguments.h"

namespace weir::python {
namespace {

void Configure(const nb::dict& given) { Raise(ConfigureMemory(MemoryOptionsOf(given))); }

// Fails for a bad argument, and warns of the options that it ignores. Returns the keys of the
// others.
std::vector<std::string> CheckTable(const nb::dict& table) {
  Caller caller;
  TableOptions options = Place(table, caller).options;
  if (!options.settings.empty()) Raise(caller.Run([&] { return api::SiftSparkOptions(options); }));
  const auto keys = std::views::keys(options.settings);
  return {keys.begin(), keys.end()};
}

}  // namespace

std::string RunOn(const nb::dict& table, Caller& caller, const TableWork& work,
                  const std::function<void()>& tick) {
  const Place place(table, caller);
  const auto whole = [&]() -> Result<api::Report> {
    ARROW_ASSIGN_OR_RAISE(const Table opened, place.Open());
    return work(opened);
  };
  return RunForReport(caller, whole, tick);
}

std::string RunForReport(Caller& caller, const std::function<Result<api::Report>()>& work,
                         const std::function<void()>& tick) {
  std::optional<api::Report> report;
  const std::function<Status()> whole = [&] { return work().Value(&report); };
  try {
    Raise(caller.Run(whole, tick));
  } catch (const nb::python_error& error) {
    if (report && report->contains("completion_time") && report->at("instant").is_string())
      error.value().attr("add_note")(
          Concat("Weir had already committed ", report->at("instant").get<std::string>(), "."));
    throw;
  }
  return api::JsonLine(report.value_or(api::Report()));
}

}  // namespace weir::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  namespace python = weir::python;
  nanobind::set_leak_warnings(false);  // What daemon threads hold at the exit is no leak.
  std::ignore = Py_AtExit(python::Caller::EndAll);
  python::ForwardLog();
  weir::SetWording(python::WordForPython);
  module.attr("version") = weir::ReleaseVersion();
  module.def("configure", python::Configure);
  module.def("check_table", python::CheckTable);
  python::BindReads(module);
  python::BindWrites(module);
  python::BindCalls(module);
  python::BindMirror(module);
}
