#include "views/reports.h"

namespace weir {

Report RefreshToJson(const RefreshResult& result, double seconds) {
  Report report = WriteToJson(result.write, seconds);
  for (const char* unused : {"input_rows", "bad_rows", "updated", "skipped", "repeated",
                             "file_groups_replaced", "notes"})
    report.erase(unused);
  report.update({{"rebuilt", result.rebuilt},
                 {"reason", OrNull(result.reason)},
                 {"source_rows", result.source_rows},
                 {"state_bytes_written", result.state_bytes_written}});
  return report;
}

Report ViewToJson(const ViewInfo& info) {
  Report sources = Report::array();
  for (const auto& [name, path, instant, behind, problem] : info.sources) {
    sources.push_back({{"name", name},
                       {"path", path},
                       {"instant", OrNull(instant)},
                       {"commits_behind", problem.ok() ? Report(behind) : Report()},
                       {"problem", OrNull(problem.message())}});
  }
  return {{"sql", info.sql},
          {"last_refresh", info.last_refresh},
          {"state_bytes", info.state_bytes},
          {"problem", OrNull(info.problem.message())},
          {"sources", sources}};
}

}  // namespace weir
