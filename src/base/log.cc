#include "base/log.h"

#include <mutex>

#include "base/forks.h"

namespace weir::inline base {
namespace {

using Handler = std::function<void(LogLevel, std::string_view)>;

// Never destroyed: at exit, what a handler refers to may be gone.
Handler& TheHandler() {
  static auto* const handler = new Handler;
  return *handler;
}

std::mutex& LogMutex() {
  return OnePerProcess([] { return std::make_unique<std::mutex>(); });
}

}  // namespace

void Log(LogLevel level, std::string_view message) {
  const std::scoped_lock lock(LogMutex());
  if (TheHandler()) TheHandler()(level, message);
}

}  // namespace weir::inline base

void weir::SetLogHandler(Handler handler) {
  const std::scoped_lock lock(LogMutex());
  TheHandler() = std::move(handler);
}
