#pragma once

#include <nlohmann/json.hpp>

#include "weir/view.h"

// Results as JSON, the same for the command and the server. docs/command.md has the fields.
namespace weir {

using Report = nlohmann::ordered_json;

inline Report OrNull(const std::string& text) { return text.empty() ? Report() : Report(text); }

template <typename T>
Report OrNull(const std::optional<T>& value) {
  return value ? Report(*value) : Report();
}

Report WriteToJson(const WriteResult& result, double seconds);
Report RefreshToJson(const RefreshResult& result, double seconds);
Report ServiceToJson(const ServiceResult& result);
Report SyncToJson(const std::vector<SyncedTable>& tables);
Report SavepointToJson(const SavepointInfo& savepoint);
Report CheckToJson(const CheckResult& result);
Report ViewToJson(const ViewInfo& info);
Report InfoToJson(const TableInfo& info);
Report SliceToJson(const FileSliceInfo& slice);

// One line of plain ASCII, without its end.
std::string JsonLine(const Report& report);

}  // namespace weir
