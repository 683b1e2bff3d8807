#include "monitor/event_log.h"

#include <atomic>
#include <format>
#include <iostream>

#include "base/mutex.h"
#include "base/time.h"

namespace weir::monitor {
namespace {

std::atomic<bool> logs_only_warnings = false;

}  // namespace

void LogEvent(LogLevel level, std::string_view event, const api::Report& fields) {
  if (level == LogLevel::kInfo && logs_only_warnings) return;
  api::Report entry = {{"time", std::format("{:%FT%T}Z", Clock().Now())},
                       {"level", level == LogLevel::kInfo ? "info" : "warning"},
                       {"event", event}};
  entry.update(fields);
  static auto* const one_writer = new Mutex;  // Other threads may log while the process exits.
  const MutexLock lock(*one_writer);
  std::cerr << api::JsonLine(entry) + '\n';
}

void StartEventLog(bool is_quiet) {
  logs_only_warnings = is_quiet;
  SetLogHandler([](LogLevel level, std::string_view message) {
    LogEvent(level, "remark", {{"message", message}});
  });
}

}  // namespace weir::monitor
