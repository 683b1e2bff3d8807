#pragma once

#include "api/reports.h"
#include "weir/log.h"

namespace weir::flight {

// Writes one line of JSON to standard error: the time, the level, the event and then `fields`.
void LogEvent(LogLevel level, std::string_view event, const api::Report& fields);

// Makes the engine's remarks events too. With `is_quiet`, only warnings are written.
void StartEventLog(bool is_quiet);

}  // namespace weir::flight
