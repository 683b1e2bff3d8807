#include "base/log.h"

#include "base/forks.h"
#include "base/mutex.h"

namespace weir::inline base {
namespace {

using Handler = std::function<void(LogLevel, std::string_view)>;

Mutex& LogMutex() {
  return OnePerProcess([] { return std::make_unique<Mutex>(); });
}

// Never destroyed: at exit, what a handler refers to may be gone.
Handler& TheHandler() REQUIRES(LogMutex()) {
  static auto* const handler = new Handler;
  return *handler;
}

}  // namespace

void Log(LogLevel level, std::string_view message) {
  const MutexLock lock(LogMutex());
  if (TheHandler()) TheHandler()(level, message);
}

}  // namespace weir::inline base

void weir::SetLogHandler(Handler handler) {
  const MutexLock lock(LogMutex());
  TheHandler() = std::move(handler);
}
