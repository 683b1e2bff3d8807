#include "flight/event_log.h"

#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <absl/log/log_sink_registry.h>

#include <cstdio>
#include <format>

namespace weir::flight {
namespace {

std::atomic<bool> logs_only_warnings = false;

// gRPC logs through Abseil.
class GrpcLog : public absl::LogSink {
 public:
  void Send(const absl::LogEntry& entry) override {
    if (entry.log_severity() >= absl::LogSeverity::kWarning)
      LogEvent(LogLevel::kWarning, "grpc", {{"message", std::string(entry.text_message())}});
  }
};

}  // namespace

void LogEvent(LogLevel level, std::string_view event, const api::Report& fields) {
  if (level == LogLevel::kInfo && logs_only_warnings) return;
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  api::Report entry = {{"time", std::format("{:%FT%T}Z", now)},
                       {"level", level == LogLevel::kInfo ? "info" : "warning"},
                       {"event", event}};
  entry.update(fields);
  std::ignore = std::fputs((api::JsonLine(entry) + '\n').c_str(), stderr);
}

void StartEventLog(bool is_quiet) {
  logs_only_warnings = is_quiet;
  SetLogHandler([](LogLevel level, std::string_view message) {
    LogEvent(level, "remark", {{"message", message}});
  });
  static auto* const grpc_log = new GrpcLog;  // gRPC's threads outlive main.
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  absl::AddLogSink(grpc_log);
}

}  // namespace weir::flight
