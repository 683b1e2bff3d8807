#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "base/mutex.h"
#include "base/ticker.h"
#include "weir/table.h"

namespace weir::cli {

// While it lives, a line on standard error says how far the command has come. It shows nothing
// unless that is a terminal. Messages and reports may be printed meanwhile: they clear the line
// first. Thread-safe.
class Progress {
 public:
  Progress(bool quiet, std::string activity);
  ~Progress() { End(); }

  // Starts anew. Until the next figures, it shows `activity`, such as "Compacting", and the time
  // since now; or nothing if that is empty.
  void Begin(std::string activity);

  // Clears the line for good. Only for the thread that owns this object.
  void End();

  // For WriteOptions::progress, and empty if nothing is shown. It must not outlive this object.
  std::function<void(const WriteProgress&)> OfWrites();

  // Shows how many rows a read has given so far.
  void CountRows(int64_t rows);

 private:
  using Time = std::chrono::steady_clock::time_point;
  enum class Stage : uint8_t { kBusy, kReading, kSorting, kWriting, kCommitting };

  void Update(const WriteProgress& figures);
  void Draw();
  // The most important first, since a narrow terminal loses the last ones.
  std::vector<std::string> Parts(Time now) const REQUIRES(mutex_);

  Mutex mutex_;
  std::string activity_ GUARDED_BY(mutex_);
  Time begun_ GUARDED_BY(mutex_);
  Stage stage_ GUARDED_BY(mutex_) = Stage::kBusy;
  Time stage_begun_ GUARDED_BY(mutex_);
  WriteProgress first_ GUARDED_BY(mutex_);  // When the stage began.
  WriteProgress latest_ GUARDED_BY(mutex_);
  std::optional<Ticker> ticker_;
};

// Returns what `work` does, and shows `activity` meanwhile.
template <typename Work>
auto WithProgress(bool quiet, std::string activity, const Work& work) {
  const Progress progress(quiet, std::move(activity));
  return work();
}

}  // namespace weir::cli
