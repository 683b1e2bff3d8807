#pragma once

#include "cli/output/reports.h"
#include "monitor/metrics.h"

namespace weir::cli {

// Runs a command with --follow, and gives its exit code. All that it has to say on standard error
// is an event of the log, its end too.
int RunWithEventLog(bool is_quiet, const std::function<Result<int>()>& command);

// The events and metrics of such a command's commits.
class FollowMonitor {
 public:
  // `call` must outlive it.
  explicit FollowMonitor(const Invocation& call);

  // For metrics of the command's own, before Start. What those use must outlive this.
  monitor::Metrics& metrics() { return *metrics_; }

  // Opens --metrics-listen, and logs the start with `fields`.
  Status Start(Json fields);
  // Logs it with `fields`, and counts it. Returns the exit code that it would have on its own.
  int NoteCommit(const WriteResult& commit, double seconds, const Json& fields);

 private:
  const Invocation& call_;
  const std::shared_ptr<monitor::Metrics> metrics_ = std::make_shared<monitor::Metrics>();
  prometheus::Counter& commits_;
  prometheus::Counter& service_failures_;
  monitor::Metrics::Counters& rows_;
  monitor::Metrics::Counters& stage_seconds_;
  monitor::MetricsEndpoint endpoint_;
};

}  // namespace weir::cli
