#include "base/interrupt.h"

#include <atomic>
#include <thread>

namespace weir::inline base {
namespace {

std::atomic<bool> stop_requested = false;
std::atomic<bool> must_clean_up = false;
thread_local const std::stop_token* cancelled_here = nullptr;

}  // namespace

bool RequestStop() {
  stop_requested = true;
  return must_clean_up;
}

void PrepareForStop() { must_clean_up = true; }

StopScope::StopScope(const std::stop_token& cancelled) : outer_(cancelled_here) {
  if (cancelled.stop_possible()) cancelled_here = &cancelled;
}

StopScope::~StopScope() { cancelled_here = outer_; }

Status CheckNotStopped() {
  if (cancelled_here != nullptr && cancelled_here->stop_requested())
    return Status::Cancelled("cancelled");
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

}  // namespace weir::inline base
