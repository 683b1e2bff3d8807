#pragma once

#include <chrono>
#include <string>

#include "base/errors.h"
#include "config/options.h"

namespace weir::txn {

// Paces the attempts at a lock, and ends them.
class LockWait {
 public:
  LockWait(const Concurrency& options, std::chrono::milliseconds longest_pause)
      : most_(options.lock_wait()), longest_pause_(longest_pause) {}

  // Pauses, or fails with kConflict once the wait has been too long. `obstacle` is for the user.
  Status For(const std::string& obstacle);

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::milliseconds most_;
  std::chrono::milliseconds longest_pause_;
  std::chrono::milliseconds pause_{2};
  bool has_remarked_ = false;
};

}  // namespace weir::txn
