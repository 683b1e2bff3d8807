#pragma once

#include <mutex>

// A mutex whose use Clang checks: see https://clang.llvm.org/docs/ThreadSafetyAnalysis.html.

#ifdef __clang__
#define WEIR_THREAD_SAFETY(...) __attribute__((__VA_ARGS__))
#else
#define WEIR_THREAD_SAFETY(...)
#endif
// On a member: only a holder of the mutex may touch it. `&Owner::mutex_` stands for the mutex of
// any Owner, for a member of another object.
#define GUARDED_BY(mutex) WEIR_THREAD_SAFETY(guarded_by(mutex))
// On a function or a lambda: the caller holds the mutex.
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

// Returns what `body` does, which runs without the mutex. It is held again even if that throws.
template <typename Body>
auto Unlocked(Mutex& mutex, const Body& body) REQUIRES(mutex) {
  struct Relock {
    Mutex& mutex;
    ~Relock() { mutex.lock(); }
  } const relock{mutex};
  mutex.unlock();
  return body();
}

}  // namespace weir::inline base
