// The calls that take no rows and give none.

#include "python/arguments.h"

namespace weir::python {
namespace {

Result<api::Report> AsNothing(const Status& status) {
  ARROW_RETURN_NOT_OK(status);
  return api::Report();
}

TableWork WorkNamed(const std::string& name, const nb::dict& given) {
  if (name == "settings") {
    return [](const Table& table) -> Result<api::Report> {
      ARROW_ASSIGN_OR_RAISE(const auto settings, table.Settings());
      api::Report values = api::Report::object();
      for (const TableSetting& setting : settings) values[setting.key] = setting.value;
      return values;
    };
  }
  if (name == "config") {
    return [changes = Taken<std::map<std::string, std::optional<std::string>>>(given, "changes")](
               const Table& table) { return AsNothing(table.ChangeSettings(changes)); };
  }
  if (name == "pin") {
    return [read = ReadPartOf(given)](const Table& table) {
      return distributed::PinRead(table, read).Map(ReadPartToJson);
    };
  }
  if (name == "split") {
    return [read = ReadPartOf(given),
            most = Taken<int>(given, "parts")](const Table& table) -> Result<api::Report> {
      ARROW_ASSIGN_OR_RAISE(const auto split, distributed::SplitRead(table, read, most));
      api::Report parts = api::Report::array();
      std::ranges::transform(split.parts, std::back_inserter(parts), ReadPartToJson);
      return parts;
    };
  }
  const api::Command command = api::CommandNamed(name).command;
  return [command, request = RequestOf(given, api::CommandsOf(command))](const Table& table) {
    return api::RunForReport(table, command, request);
  };
}

std::string CallTable(const nb::dict& table, const std::string& name, const nb::dict& given) {
  Caller caller;
  return RunOn(table, caller, WorkNamed(name, given));
}

std::string CallView(const nb::dict& table, const std::string& name, const nb::dict& given) {
  Caller caller;
  const Place place(table, caller);
  const auto sql = Taken<std::string>(given, "sql");
  const auto tables = Taken<std::map<std::string, std::string>>(given, "tables");
  const RefreshOptions options =
      RequestOf(given, api::CommandsOf(api::Command::kRefreshView)).refresh;
  return RunOn(table, caller, [&](const Table& /*opened*/) -> Result<api::Report> {
    const auto start = std::chrono::steady_clock::now();
    ARROW_ASSIGN_OR_RAISE(const View view, View::Open(place.path, place.options));
    if (name == "info") return api::ToJson(view.Info());
    if (name == "drop") return AsNothing(view.Drop());
    ARROW_ASSIGN_OR_RAISE(const RefreshResult result, name == "create"
                                                          ? view.Create(sql, tables, options)
                                                          : view.Refresh(options));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    return api::ToJson(api::Timed{result, elapsed.count()});
  });
}

}  // namespace

void BindCalls(nb::module_& module) {
  module.def("call_table", CallTable);
  module.def("call_view", CallView);
}

}  // namespace weir::python
