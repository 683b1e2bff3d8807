#include "cli/output/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <format>

#include "base/text.h"
#include "cli/output/streams.h"
#include "cli/output/terminal.h"

namespace weir::cli {
namespace {

constexpr std::chrono::milliseconds kRedrawInterval(250);

bool CanRedraw() {
  const char* kind = std::getenv("TERM");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

// A job in the background would draw over what its user is typing.
bool IsInForeground() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground <= 0 || foreground == getpgrp();
}

// The terminal's width, less the last column, where some terminals wrap.
size_t RoomOnLine() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col - 1 : 79;
}

// "0:07" and "1:02:03".
std::string AsClock(double seconds) {
  const auto whole = static_cast<int64_t>(std::min(seconds, 1e9));
  if (whole < 3600) return std::format("{}:{:02}", whole / 60, whole % 60);
  return std::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

double SecondsOf(std::chrono::duration<double> time) { return time.count(); }

}  // namespace

Progress::Progress(bool quiet, std::string activity) {
  Begin(std::move(activity));
  if (quiet || !CanRedraw()) return;
  ticker_.emplace(kRedrawInterval, [this] {
    if (IsInForeground()) Draw();
    return Status::OK();
  });
}

void Progress::End() {
  if (!ticker_) return;
  ticker_.reset();
  ShowStatusLine("");
}

void Progress::Begin(std::string activity) {
  const MutexLock lock(mutex_);
  activity_ = std::move(activity);
  begun_ = std::chrono::steady_clock::now();
  stage_ = Stage::kBusy;
  latest_ = {};
}

std::function<void(const WriteProgress&)> Progress::OfWrites() {
  if (!ticker_) return nullptr;
  return [this](const WriteProgress& figures) { Update(figures); };
}

void Progress::CountRows(int64_t rows) { Update({.input_rows = rows}); }

void Progress::Update(const WriteProgress& figures) {
  Stage stage = Stage::kReading;
  if (figures.tasks > 0) {
    stage = figures.tasks_done < figures.tasks ? Stage::kWriting : Stage::kCommitting;
  } else if (figures.input_bytes > 0 && figures.input_bytes_done >= figures.input_bytes) {
    stage = Stage::kSorting;
  }
  const Time now = std::chrono::steady_clock::now();
  const MutexLock lock(mutex_);
  if (stage_ == Stage::kBusy && activity_.empty()) begun_ = now;
  const bool went_back = figures.input_rows < latest_.input_rows ||
                         figures.input_bytes_done < latest_.input_bytes_done ||
                         figures.tasks_done < latest_.tasks_done;
  if (stage != stage_ || went_back) {
    stage_ = stage;
    stage_begun_ = now;
    first_ = figures;
  }
  latest_ = figures;
}

std::vector<std::string> Progress::Parts(Time now) const {
  const double seconds = std::max(SecondsOf(now - stage_begun_), 1e-3);
  const std::string elapsed = AsClock(SecondsOf(now - begun_)) + " so far";
  const std::string rows = Counted(latest_.input_rows, "row");
  std::vector<std::string> parts;
  const auto add_time_left = [&](int64_t done_in_stage, int64_t to_do) {
    if (done_in_stage <= 0) return;
    const double share = static_cast<double>(to_do) / static_cast<double>(done_in_stage);
    parts.push_back(AsClock(std::ceil(seconds * share)) + " left");
  };
  const auto add_rate = [&](double rows_in_stage) {
    if (rows_in_stage > 0)
      parts.push_back(WithCommas(std::llround(rows_in_stage / seconds)) + " rows/s");
  };
  switch (stage_) {
    case Stage::kBusy:
      if (activity_.empty()) return {};
      parts = {activity_};
      break;
    case Stage::kReading:
      parts = {"Read " + rows};
      if (latest_.input_bytes > 0) {
        parts[0] += Concat(" (", 100 * latest_.input_bytes_done / latest_.input_bytes, "%)");
        add_time_left(latest_.input_bytes_done - first_.input_bytes_done,
                      latest_.input_bytes - latest_.input_bytes_done);
      }
      add_rate(static_cast<double>(latest_.input_rows - first_.input_rows));
      break;
    case Stage::kSorting:
      parts = {"Placing " + rows};
      break;
    case Stage::kWriting: {
      const int64_t done = latest_.tasks_done - first_.tasks_done;
      parts = {Concat("Writing ", rows, " (", 100 * latest_.tasks_done / latest_.tasks, "%)")};
      add_time_left(done, latest_.tasks - latest_.tasks_done);
      add_rate(static_cast<double>(latest_.input_rows) * static_cast<double>(done) /
               static_cast<double>(latest_.tasks));
      break;
    }
    case Stage::kCommitting:
      parts = {"Committing, and running any services that are due"};
      break;
  }
  parts.push_back(elapsed);
  return parts;
}

void Progress::Draw() {
  MutexLock lock(mutex_);
  std::vector<std::string> parts = Parts(std::chrono::steady_clock::now());
  lock.unlock();  // A terminal that has been paused must not hold up the work.
  const size_t room = RoomOnLine();
  while (parts.size() > 1 && Join(parts, ", ").size() > room) parts.pop_back();
  ShowStatusLine(Leading(Join(parts, ", "), room));
}

}  // namespace weir::cli
