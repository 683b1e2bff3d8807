#include "python/caller.h"

#include <arrow/record_batch.h>
#include <cxxabi.h>
#include <unistd.h>

#include <set>

#include "base/forks.h"
#include "base/interrupt.h"
#include "columns/chunk.h"
#include "memory/admission.h"
#include "weir/log.h"

namespace weir::python {
namespace {

constexpr std::chrono::milliseconds kTick(50);

// At its exit, Python ends any other thread that wants the GIL by unwinding it, which C++ does not
// survive.
[[noreturn]] void SleepUntilExit() {
  while (true) pause();
}

// What the engine's threads leave for a thread that has the GIL.
template <typename T>
class Mailbox {
 public:
  void Post(T item) {
    const MutexLock lock(mutex_);
    items_.push_back(std::move(item));
  }

  std::vector<T> Take() {
    const MutexLock lock(mutex_);
    return std::exchange(items_, {});
  }

 private:
  Mutex mutex_;
  std::vector<T> items_ GUARDED_BY(mutex_);
};

using Remarks = Mailbox<std::pair<LogLevel, std::string>>;
using DroppedBuffers = Mailbox<std::shared_ptr<arrow::Buffer>>;

struct Callers {
  Mutex mutex;
  std::set<Caller*> alive GUARDED_BY(mutex);
};

nb::bytes BytesOfText(std::string_view text) { return nb::bytes(text.data(), text.size()); }

void SendRemarks() {
  for (const auto& [level, message] : OnePerProcess<Remarks>().Take())
    nb::module_::import_("weir._errors")
        .attr("log")(level == LogLevel::kWarning, BytesOfText(message));
}

// Before Python 3.12, an error that C code has set may have no exception object yet.
std::exception_ptr WithItsObject(nb::python_error& error) {
  error.restore();
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  PyErr_Restore(type, value, traceback);
  return std::make_exception_ptr(nb::python_error());
}

class BorrowedBuffer : public arrow::Buffer {
 public:
  explicit BorrowedBuffer(std::shared_ptr<arrow::Buffer> owner)
      : Buffer(owner->data(), owner->size()), owner_(std::move(owner)) {}
  ~BorrowedBuffer() override { OnePerProcess<DroppedBuffers>().Post(std::move(owner_)); }

 private:
  std::shared_ptr<arrow::Buffer> owner_;
};

}  // namespace

WithoutGil::~WithoutGil() {
  try {
    PyEval_RestoreThread(state_);
  } catch (const abi::__forced_unwind&) {
    SleepUntilExit();
  }
}

void Raise(const Status& status) {
  if (status.ok()) return;
  nb::module_::import_("weir._errors")
      .attr("fail")(static_cast<int>(KindOf(status)), BytesOfText(status.message()));
}

void ForwardLog() {
  SetLogHandler([](LogLevel level, std::string_view message) {
    OnePerProcess<Remarks>().Post({level, std::string(message)});
  });
}

Caller::Caller()
    : thread_([this, owner = std::this_thread::get_id()](const std::stop_token& closing) {
        Admission::ActFor(owner);
        Serve(closing);
      }) {
  Callers& callers = OnePerProcess<Callers>();
  const MutexLock lock(callers.mutex);
  callers.alive.insert(this);
}

Caller::~Caller() {
  Callers& callers = OnePerProcess<Callers>();
  const MutexLock lock(callers.mutex);
  callers.alive.erase(this);
}

void Caller::EndAll() {
  // Work that is stuck on a pipe or a silent server must not hold the process for good.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  Callers& callers = OnePerProcess<Callers>();
  const MutexLock all(callers.mutex);
  for (Caller* caller : callers.alive) {
    caller->stop_.request_stop();
    const MutexLock lock(caller->mutex_);
    caller->has_python_exited_ = true;
    caller->changed_.notify_all();
  }
  for (Caller* caller : callers.alive) {
    MutexLock lock(caller->mutex_);
    caller->changed_.wait_until(lock, deadline,
                                [&]() REQUIRES(caller->mutex_) { return caller->has_ended_; });
  }
}

void Caller::Serve(const std::stop_token& closing) {
  const std::stop_token token = cancelled();
  const StopScope scope(token);
  MutexLock lock(mutex_);
  const auto has_news = [&]() REQUIRES(mutex_) { return work_ != nullptr || has_python_exited_; };
  while (changed_.wait(lock, closing, has_news) && work_ != nullptr) {
    const std::function<Status()>& work = *work_;
    outcome_ = Unlocked(mutex_, [&] { return Guarded(work); });
    work_ = nullptr;
    changed_.notify_all();
  }
  lock.unlock();
  if (const auto reader = reader_.lock()) std::ignore = reader->Close();
  lock.lock();
  has_ended_ = true;
  changed_.notify_all();
}

void Caller::Start(const std::function<Status()>& work) {
  const MutexLock lock(mutex_);
  if (has_python_exited_) {
    outcome_ = Status::Cancelled("Python has exited");
    return;
  }
  work_ = &work;
  changed_.notify_all();
}

Status Caller::RunPlainly(const std::function<Status()>& work) {
  thread_local bool is_of_python = false;  // Python forgets that when it exits.
  is_of_python = is_of_python || PyGILState_GetThisThreadState() != nullptr;
  Start(work);
  MutexLock lock(mutex_);
  changed_.wait(lock, [&]() REQUIRES(mutex_) { return work_ == nullptr; });
  if (!has_python_exited_ || !is_of_python) return outcome_;
  lock.unlock();
  SleepUntilExit();  // Told of a failure, pyarrow would ask for the GIL.
}

Status Caller::Run(const std::function<Status()>& work, const std::function<void()>& tick) {
  Start(work);
  for (bool has_ended = false; !has_ended;) {
    const std::function<Status()>* errand = nullptr;
    {
      const WithoutGil others_run;
      MutexLock lock(mutex_);
      changed_.wait_for(lock, kTick,
                        [&]() REQUIRES(mutex_) { return work_ == nullptr || errand_ != nullptr; });
      has_ended = work_ == nullptr;
      errand = errand_;
    }
    if (errand != nullptr) {
      Status outcome = Status::Cancelled("cancelled");
      Attend([&] { outcome = (*errand)(); });
      const MutexLock lock(mutex_);
      errand_outcome_ = std::move(outcome);
      errand_ = nullptr;
      changed_.notify_all();
    }
    Attend([&] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      ReturnBorrowed();
      SendRemarks();
      const auto now = std::chrono::steady_clock::now();
      if (!tick || has_ended || now < next_tick_) return;
      next_tick_ = now + (2 * kTick);
      tick();
    });
  }
  if (raised_) std::rethrow_exception(std::exchange(raised_, nullptr));
  const MutexLock lock(mutex_);
  return outcome_;
}

void Caller::Attend(const std::function<void()>& python_code) {
  if (raised_) return;
  try {
    python_code();
  } catch (const abi::__forced_unwind&) {
    SleepUntilExit();
  } catch (nb::python_error& error) {
    raised_ = WithItsObject(error);
  } catch (...) {
    raised_ = std::current_exception();
  }
  if (raised_) stop_.request_stop();
}

Status Caller::Ask(const std::function<Status()>& errand) {
  const MutexLock turn(one_errand_);
  MutexLock lock(mutex_);
  WEIR_ASSERT(errand_ == nullptr);
  errand_ = &errand;
  changed_.notify_all();
  changed_.wait(lock, [&]() REQUIRES(mutex_) { return errand_ == nullptr || has_python_exited_; });
  if (std::exchange(errand_, nullptr) != nullptr) return Status::Cancelled("Python has exited");
  return errand_outcome_;
}

std::shared_ptr<arrow::RecordBatch> Borrow(const arrow::RecordBatch& rows) {
  Chunk columns = rows.column_data();
  const auto borrow = [](const auto& buffer) { return std::make_shared<BorrowedBuffer>(buffer); };
  for (ColumnPtr& column : columns) column = WrapBuffers(*column, borrow);
  return arrow::RecordBatch::Make(rows.schema(), rows.num_rows(), std::move(columns));
}

void ReturnBorrowed() { OnePerProcess<DroppedBuffers>().Take(); }

}  // namespace weir::python
