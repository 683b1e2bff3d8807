#pragma once

#include <mutex>

// A mutex whose use Clang checks: see https://clang.llvm.org/docs/ThreadSafetyAnalysis.html.

#ifdef __clang__
#define WEIR_THREAD_SAFETY(...) __attribute__((__VA_ARGS__))
#else
#define WEIR_THREAD_SAFETY(...)
#endif
// On a member: only a holder of the mutex may touch it.
#define GUARDED_BY(mutex) WEIR_THREAD_SAFETY(guarded_by(mutex))
// On a function, a lambda or a MutexLock parameter: the caller holds the mutex.
#define REQUIRES(mutex) WEIR_THREAD_SAFETY(requires_capability(mutex))

namespace weir::inline base {

class WEIR_THREAD_SAFETY(capability("mutex")) Mutex : public std::mutex {};

// Holds a Mutex, and can be given to a condition variable.
class WEIR_THREAD_SAFETY(scoped_lockable) MutexLock : public std::unique_lock<std::mutex> {
 public:
  explicit MutexLock(Mutex& mutex) WEIR_THREAD_SAFETY(acquire_capability(mutex))
      : unique_lock(mutex) {}
  ~MutexLock() WEIR_THREAD_SAFETY(release_capability()) = default;

  void lock() WEIR_THREAD_SAFETY(acquire_capability()) { unique_lock::lock(); }
  void unlock() WEIR_THREAD_SAFETY(release_capability()) { unique_lock::unlock(); }
};

}  // namespace weir::inline base
