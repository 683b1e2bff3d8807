#pragma once

#include <string_view>

#include "weir/log.h"

namespace weir::inline base {

void Log(LogLevel level, std::string_view message);

}  // namespace weir::inline base
