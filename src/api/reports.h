#pragma once

#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "weir/mirror.h"
#include "weir/view.h"

// Results as JSON, the same for the command, the server and Python. api/reports.cc has one table of
// fields for each struct.
namespace weir::api {

using Report = nlohmann::ordered_json;

template <typename Outcome>
struct Timed {
  const Outcome& result;
  double seconds;
};

Report ToJson(const Timed<WriteResult>& write);
Report ToJson(const Timed<RefreshResult>& refresh);
Report ToJson(const Stage& stage);
Report ToJson(const ServiceResult& result);
Report ToJson(const AlterResult& result);
Report ToJson(const PublishResult& result);
Report ToJson(const SyncedTable& table);
Report ToJson(const SavepointInfo& savepoint);
Report ToJson(const CheckResult& result);
Report ToJson(const TimelineEntry& entry);
Report ToJson(const TableInfo& info);
Report ToJson(const FileSliceInfo& slice);
Report ToJson(const ViewInfo& info);
Report ToJson(const MirrorCommit& commit);
Report ToJson(const MirrorStatus& status);
Report ToJson(const MirrorCheck& check);

template <typename Plain>
  requires std::is_constructible_v<Report, Plain>
Report ToJson(const Plain& value) {
  return value;
}

template <typename T>
Report ToJson(const std::optional<T>& value) {
  return value ? ToJson(*value) : Report();
}

template <typename T>
Report ToJson(const std::vector<T>& values) {
  Report list = Report::array();
  for (const T& each : values) list.push_back(ToJson(each));
  return list;
}

template <typename T>
Result<Report> ToJson(const Result<T>& result) {
  ARROW_RETURN_NOT_OK(result);
  return ToJson(*result);
}

inline Report OrNull(const std::string& text) { return text.empty() ? Report() : Report(text); }

// One line of plain ASCII, without its end.
std::string JsonLine(const Report& report);

// What the reference and Python's classes say of one kind of result.
struct ResultType {
  struct Field {
    std::string_view name;
    std::string type;  // As Python spells it.
    std::string_view meaning;
    bool is_detail = false;  // Python's repr leaves it out.
  };

  std::string_view name;  // Of Python's class.
  std::string_view meaning;
  std::vector<Field> fields;
};

// Each comes after those that it holds.
std::vector<ResultType> DescribeResults();

}  // namespace weir::api
