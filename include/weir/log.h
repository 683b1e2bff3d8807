#pragma once

#include <functional>
#include <string_view>

namespace weir {

enum class LogLevel { kInfo, kWarning };

// Weir prints nothing unasked. Its remarks go to this handler, one call at a time and from any
// thread; the handler must not call Weir. An empty handler, as at the start, drops them.
void SetLogHandler(std::function<void(LogLevel, std::string_view message)> handler);

}  // namespace weir
