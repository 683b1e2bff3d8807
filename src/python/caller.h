#pragma once

#include <arrow/type_fwd.h>
#include <nanobind/nanobind.h>

#include <condition_variable>
#include <functional>
#include <memory>
#include <stop_token>
#include <thread>

#include "base/errors.h"
#include "base/mutex.h"

namespace weir::python {

namespace nb = nanobind;

// Lets other Python threads run for as long as it lives.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  PyThreadState* state_;
};

// Throws the exception of weir/_errors.py for a failure. It needs the GIL.
void Raise(const Status& status);

template <typename T>
T Raise(Result<T> result) {
  Raise(result.status());
  return std::move(result).ValueUnsafe();
}

// Sends the engine's remarks to Python's logging and warnings, by way of the next Caller that looks
// up.
void ForwardLog();

// Runs the engine on a thread of its own, while Python's thread sees to signals and runs whatever
// Python code the engine needs. So no thread of the engine waits for the GIL, and a user's
// generator runs on the thread that made it. For one Python thread at a time.
class Caller {
 public:
  Caller();
  ~Caller();

  std::stop_token cancelled() const { return stop_.get_token(); }

  // It needs the GIL. `tick` is called with it, some times a second. Whatever Python code raises
  // cancels the work, and is thrown once that has ended.
  Status Run(const std::function<Status()>& work, const std::function<void()>& tick = nullptr);
  // Needs nothing of Python's, so only its exit ends the work early.
  Status RunPlainly(const std::function<Status()>& work);

  // For the work: runs `errand` on Python's thread, with the GIL. Thread-safe.
  // If Python exits meanwhile it fails, and an errand that has let go of the GIL may still be
  // running. So without the GIL, an errand must touch nothing that the work owns.
  Status Ask(const std::function<Status()>& errand);

  // For the work: `reader` has threads that go on between one work and the next.
  void CloseAtExit(std::weak_ptr<arrow::RecordBatchReader> reader) { reader_ = std::move(reader); }

  // For when Python has exited, and left its daemon threads' work running. Cancels it and waits for
  // its end, since the libraries' static objects are destroyed next.
  static void EndAll();

 private:
  void Start(const std::function<Status()>& work);
  void Serve(const std::stop_token& closing);
  void Attend(const std::function<void()>& python_code);

  std::stop_source stop_;
  std::exception_ptr raised_;
  std::weak_ptr<arrow::RecordBatchReader> reader_;  // Only `thread_` touches it.
  std::chrono::steady_clock::time_point next_tick_;

  Mutex one_errand_;  // Held throughout Ask, and taken before `mutex_`.
  Mutex mutex_;
  std::condition_variable_any changed_;
  const std::function<Status()>* work_ GUARDED_BY(mutex_) = nullptr;  // Until it has ended.
  Status outcome_ GUARDED_BY(mutex_);
  const std::function<Status()>* errand_ GUARDED_BY(mutex_) = nullptr;  // Until it has ended.
  Status errand_outcome_ GUARDED_BY(mutex_);
  bool has_python_exited_ GUARDED_BY(mutex_) = false;
  bool has_ended_ GUARDED_BY(mutex_) = false;  // `thread_` has closed the reader, and is done.
  std::jthread thread_;
};

// Wraps `rows`, without a copy, so that any thread may drop them: only ReturnBorrowed frees them.
// Freeing a user's buffer, such as NumPy's, may need the GIL, and Python does not survive a thread
// of the engine asking for that while it exits.
std::shared_ptr<arrow::RecordBatch> Borrow(const arrow::RecordBatch& rows);

// Frees the borrowed rows that have been dropped. It needs the GIL.
void ReturnBorrowed();

}  // namespace weir::python
