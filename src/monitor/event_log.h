#pragma once

#include "api/reports.h"
#include "weir/log.h"

// The logs and metrics of a process that runs until it is stopped.
namespace weir::monitor {

// Writes one line of JSON to standard error: the time, the level, the event and then `fields`.
// Thread-safe.
void LogEvent(LogLevel level, std::string_view event, const api::Report& fields);

// Makes the engine's remarks events too. With `is_quiet`, only warnings are written.
void StartEventLog(bool is_quiet);

}  // namespace weir::monitor
