// The calls that take no rows and give none.

#include "python/arguments.h"

namespace weir::python {
namespace {

Result<api::Report> AsNothing(const Status& status) {
  ARROW_RETURN_NOT_OK(status);
  return api::Report();
}

api::Report SettingToJson(const TableSetting& setting) {
  return api::Report::array({setting.key, setting.value});
}

Result<api::Report> LayoutOf(const Table& table) {
  api::Report layout;
  ARROW_RETURN_NOT_OK(engine::Engine::Of(table).WithSnapshot([&](const scan::Snapshot& snapshot) {
    layout = {{"partitions", !snapshot.config.partition.empty()},
              {"buckets", snapshot.config.buckets.has_value()},
              {"a global key", snapshot.config.global_key}};
    return Status::OK();
  }));
  return layout;
}

TableWork Describing(const std::string& name, const nb::dict& given) {
  if (name == "info")
    return [](const Table& table) { return api::AsReport(table.Info(), api::InfoToJson); };
  if (name == "layout") return LayoutOf;
  if (name == "history")
    return [](const Table& table) { return api::AsList(table.Timeline(), api::EntryToJson); };
  if (name == "check")
    return [](const Table& table) { return api::AsReport(table.Check(), api::CheckToJson); };
  if (name == "savepoints")
    return [](const Table& table) { return api::AsList(table.Savepoints(), api::SavepointToJson); };
  if (name == "settings")
    return [](const Table& table) { return api::AsList(table.Settings(), SettingToJson); };
  if (name != "files" && name != "pin" && name != "split") return nullptr;
  const distributed::ReadPart read = ReadPartOf(given);
  if (name == "files")
    return [read](const Table& table) {
      return api::AsList(table.Files(read.options), api::SliceToJson);
    };
  if (name == "pin")
    return [read](const Table& table) {
      return api::AsReport(distributed::PinRead(table, read), ReadPartToJson);
    };
  return [read, most = Taken<int>(given, "parts")](const Table& table) -> Result<api::Report> {
    ARROW_ASSIGN_OR_RAISE(distributed::ReadSplit split, distributed::SplitRead(table, read, most));
    return api::AsList(Result(std::move(split.parts)), ReadPartToJson);
  };
}

TableWork Serving(const std::string& name, const nb::dict& given) {
  const ServiceOptions options{Taken<bool>(given, "dry_run"), Taken<std::string>(given, "retain"),
                               Taken<std::vector<std::string>>(given, "sort_by")};
  const auto instant = Taken<std::string>(given, "instant");
  if (name == "restore")
    return [=](const Table& table) {
      return api::AsReport(table.Restore(instant, options), api::ServiceToJson);
    };
  if (name == "drop_savepoint")
    return [=](const Table& table) {
      return api::AsReport(table.DropSavepoint(instant, options), api::SavepointToJson);
    };
  if (name == "create_savepoint") {
    return [=, comment = Taken<std::string>(given, "comment")](const Table& table) {
      return api::AsReport(table.CreateSavepoint(instant, comment, options), api::SavepointToJson);
    };
  }
  if (name == "drop_metadata") {
    ServiceOptions drop = options;
    drop.keep_files = Taken<bool>(given, "keep_files");
    return [drop](const Table& table) {
      return api::AsList(table.DropMetadata(drop),
                         [](const std::string& partition) { return api::Report(partition); });
    };
  }
  if (name == "change_settings") {
    return [changes = Taken<std::map<std::string, std::optional<std::string>>>(given, "changes")](
               const Table& table) { return AsNothing(table.ChangeSettings(changes)); };
  }
  if (name == "sync") {
    const SyncOptions sync{SyncTargetOf(given), Taken<bool>(given, "full"),
                           Taken<bool>(given, "take_over"), options.dry_run,
                           Taken<std::string>(given, "script")};
    return [sync](const Table& table) { return api::AsReport(Sync(table, sync), api::SyncToJson); };
  }
  return [=](const Table& table) { return api::RunServiceNamed(table, name, options); };
}

std::string CallTable(const nb::dict& table, const std::string& name, const nb::dict& given) {
  Caller caller;
  const TableWork describe = Describing(name, given);
  return RunOn(table, caller, describe ? describe : Serving(name, given));
}

std::string CallView(const nb::dict& table, const std::string& name, const nb::dict& given) {
  Caller caller;
  const Place place(table, caller);
  const auto sql = Taken<std::string>(given, "sql");
  const auto tables = Taken<std::map<std::string, std::string>>(given, "tables");
  RefreshOptions options;
  Take(given, "services", options.services);
  if (const auto rebuilds = Taken<std::optional<bool>>(given, "rebuild"))
    options.rebuild = *rebuilds ? Rebuild::kAlways : Rebuild::kNever;
  return RunOn(table, caller, [&](const Table& /*opened*/) -> Result<api::Report> {
    const auto start = std::chrono::steady_clock::now();
    ARROW_ASSIGN_OR_RAISE(const View view, View::Open(place.path, place.options));
    if (name == "info") return api::AsReport(view.Info(), api::ViewToJson);
    if (name == "drop") return AsNothing(view.Drop());
    ARROW_ASSIGN_OR_RAISE(const RefreshResult result, name == "create"
                                                          ? view.Create(sql, tables, options)
                                                          : view.Refresh(options));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    return api::RefreshToJson(result, elapsed.count());
  });
}

}  // namespace

void BindCalls(nb::module_& module) {
  module.def("call_table", CallTable);
  module.def("call_view", CallView);
}

}  // namespace weir::python
