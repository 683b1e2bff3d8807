#pragma once

#include <string_view>

#include "weir/log.h"

namespace weir {

void Log(LogLevel level, std::string_view message);

}  // namespace weir
