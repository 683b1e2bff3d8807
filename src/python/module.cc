#include "base/text.h"
#include "base/version.h"
#include "python/arguments.h"

namespace weir::python {
namespace {

void Configure(const nb::dict& given) {
  const auto size = [&](const char* name) -> std::optional<int64_t> {
    const auto text = Taken<std::optional<std::string>>(given, name);
    if (!text) return std::nullopt;
    const std::optional<int64_t> bytes =
        text == "unlimited" ? kUnlimitedMemory : ParseByteSize(*text);
    if (!bytes)
      Raise(InvalidInput(name, " must be a number of bytes, or a size such as '512M', not ",
                         Quoted(*text)));
    return bytes;
  };
  const MemoryOptions options{size("memory"), TextOf(Taken<nb::bytes>(given, "spill_dir")),
                              size("spill_limit")};
  Raise(ConfigureMemory(options));
}

}  // namespace

std::string RunOn(const nb::dict& table, Caller& caller, const TableWork& work,
                  const std::function<void()>& tick) {
  const Place place(table, caller);
  std::optional<api::Report> report;
  const std::function<Status()> whole = [&] {
    ARROW_ASSIGN_OR_RAISE(const Table opened, place.Open());
    return work(opened).Value(&report);
  };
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
  module.attr("version") = weir::ReleaseVersion();
  module.def("configure", python::Configure);
  module.def("is_option", [](const std::string& key) { return weir::IsOption(key); });
  python::BindReads(module);
  python::BindWrites(module);
  python::BindCalls(module);
}
