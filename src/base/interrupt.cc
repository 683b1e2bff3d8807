#include "base/interrupt.h"

#include <atomic>
#include <thread>

namespace weir {
namespace {

std::atomic<bool> stop_requested = false;
std::atomic<bool> must_clean_up = false;

}  // namespace

bool RequestStop() {
  stop_requested = true;
  return must_clean_up;
}

void PrepareForStop() { must_clean_up = true; }

Status CheckNotStopped() {
  return stop_requested.load(std::memory_order_relaxed) ? Status::Cancelled("interrupted")
                                                        : Status::OK();
}

Status Pause(std::chrono::milliseconds time) {
  constexpr std::chrono::milliseconds kStep(50);
  for (; time.count() > 0; time -= kStep) {
    ARROW_RETURN_NOT_OK(CheckNotStopped());
    std::this_thread::sleep_for(std::min(time, kStep));
  }
  return CheckNotStopped();
}

}  // namespace weir
