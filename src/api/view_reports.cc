#include "api/reports.h"

namespace weir::api {

api::Report RefreshToJson(const RefreshResult& result, double seconds) {
  api::Report report = api::WriteToJson(result.write, seconds);
  for (const char* unused : {"input_rows", "bad_rows", "updated", "skipped", "repeated",
                             "file_groups_replaced", "notes"})
    report.erase(unused);
  report.update({{"rebuilt", result.rebuilt},
                 {"reason", api::OrNull(result.reason)},
                 {"source_rows", result.source_rows},
                 {"state_bytes_written", result.state_bytes_written}});
  return report;
}

api::Report ViewToJson(const ViewInfo& info) {
  api::Report sources = api::Report::array();
  for (const auto& [name, path, instant, behind, problem] : info.sources) {
    sources.push_back({{"name", name},
                       {"path", path},
                       {"instant", api::OrNull(instant)},
                       {"commits_behind", problem.ok() ? api::Report(behind) : api::Report()},
                       {"problem", api::OrNull(problem.message())}});
  }
  return {{"sql", info.sql},
          {"last_refresh", info.last_refresh},
          {"state_bytes", info.state_bytes},
          {"problem", api::OrNull(info.problem.message())},
          {"sources", sources}};
}

}  // namespace weir::api
