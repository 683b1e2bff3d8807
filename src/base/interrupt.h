#pragma once

#include <chrono>
#include <stop_token>

#include "base/errors.h"

// How the command stops on Ctrl-C. The request is for the whole process, and for good. Work looks
// for it between chunks and while it waits; code that cleans up must not.
namespace weir::inline base {

// Safe in a signal handler. Returns false if no table can have been touched yet, so that the
// process may just end.
bool RequestStop();

// Call it before the first change to a table.
void PrepareForStop();

// While it lives, `cancelled` counts as a request to stop on this thread. It must outlive this.
class StopScope {
 public:
  explicit StopScope(const std::stop_token& cancelled);
  ~StopScope();
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;

 private:
  const std::stop_token* outer_;
};

// Fails as Cancelled once a stop has been requested.
Status CheckNotStopped();

// Sleeps, unless a stop is requested.
Status Pause(std::chrono::milliseconds time);

}  // namespace weir::inline base
