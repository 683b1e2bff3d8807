#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "base/arrow_internal.h"
#include "base/errors.h"
#include "base/mutex.h"

namespace weir::inline memory {

// The folder that a process spills to, and the limit on what it holds there. Thread-safe.
class SpillSpace {
 public:
  // An empty `folder` is the system's temporary one. A named one is created and tried at once.
  Status Configure(const std::string& folder, std::optional<int64_t> limit_bytes);

  // The file has no name, so the kernel removes it once it is closed, however the process ends.
  Result<FileDescriptor> CreateFile();

  // Call it before writing.
  Status Charge(int64_t bytes);
  void Refund(int64_t bytes);
  int64_t used_bytes() const;
  int64_t ever_used_bytes() const { return ever_used_; }

  // The error for a failed system call on one of its files.
  Status Failure(std::string_view action, int error_number) const;
  std::string folder() const;

 private:
  mutable Mutex mutex_;
  std::string folder_ GUARDED_BY(mutex_);
  std::optional<int64_t> limit_ GUARDED_BY(mutex_);
  int64_t used_ GUARDED_BY(mutex_) = 0;
  std::atomic<int64_t> ever_used_ = 0;
};

}  // namespace weir::inline memory
