#pragma once

#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "weir/table.h"
#include "weir/view.h"

// Results as JSON, the same for the command and the server. docs/command.md has the fields.
namespace weir::api {

using Report = nlohmann::ordered_json;

inline Report OrNull(const std::string& text) { return text.empty() ? Report() : Report(text); }

template <typename T>
Report OrNull(const std::optional<T>& value) {
  return value ? Report(*value) : Report();
}

Report WriteToJson(const WriteResult& result, double seconds);
Report ServiceToJson(const ServiceResult& result);
Report SyncToJson(const std::vector<SyncedTable>& tables);
Report SavepointToJson(const SavepointInfo& savepoint);
Report CheckToJson(const CheckResult& result);
Report EntryToJson(const TimelineEntry& entry);
Report InfoToJson(const TableInfo& info);
Report SliceToJson(const FileSliceInfo& slice);

template <typename Value, typename ToJson>
Result<Report> AsReport(const Result<Value>& result, const ToJson& to_json) {
  ARROW_RETURN_NOT_OK(result);
  return to_json(*result);
}

template <typename Value, typename ToJson>
Result<Report> AsList(const Result<std::vector<Value>>& result, const ToJson& to_json) {
  ARROW_RETURN_NOT_OK(result);
  Report list = Report::array();
  for (const Value& each : *result) list.push_back(to_json(each));
  return list;
}

// Runs compact, clean, archive, cluster or purge.
Result<Report> RunServiceNamed(const Table& table, const std::string& name,
                               const ServiceOptions& options);

// One line of plain ASCII, without its end.
std::string JsonLine(const Report& report);

api::Report RefreshToJson(const RefreshResult& result, double seconds);
api::Report ViewToJson(const ViewInfo& info);

}  // namespace weir::api
