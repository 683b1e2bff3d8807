#include "base/log.h"

#include <mutex>

namespace weir {
namespace {

struct Sink {
  std::mutex mutex;
  std::function<void(LogLevel, std::string_view)> handler;
};

// Never destroyed: at exit, what a handler refers to may be gone.
Sink& TheSink() {
  static auto* const sink = new Sink;
  return *sink;
}

}  // namespace

void SetLogHandler(std::function<void(LogLevel, std::string_view)> handler) {
  const std::scoped_lock lock(TheSink().mutex);
  TheSink().handler = std::move(handler);
}

void Log(LogLevel level, std::string_view message) {
  const std::scoped_lock lock(TheSink().mutex);
  if (TheSink().handler) TheSink().handler(level, message);
}

}  // namespace weir
