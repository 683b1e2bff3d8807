#include <chrono>
#include <cmath>
#include <format>
#include <iostream>

#include "base/interrupt.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/output/follow_monitor.h"
#include "cli/output/progress.h"
#include "cli/output/reports.h"
#include "cli/output/terminal.h"
#include "memory/budget.h"
#include "monitor/event_log.h"

namespace weir::cli {
namespace {

std::string DescribeRefresh(const RefreshResult& result, bool creates, double seconds) {
  const WriteResult& write = result.write;
  if (write.instant.empty())
    return "Nothing to refresh: no table has a new commit" + SyncSummary(write.synced);
  const bool is_whole = creates || result.rebuilt;
  const std::string rows = is_whole ? Counted(write.inserted.value_or(0), "row")
                                    : Concat(WithCommas(write.inserted.value_or(0)), " inserted, ",
                                             WithCommas(write.deleted.value_or(0)), " deleted");
  return std::format("{} {}: {}, from {}; {}",
                     creates          ? "Created"
                     : result.rebuilt ? "Rebuilt"
                                      : "Refreshed",
                     write.instant, rows, Counted(result.source_rows, is_whole ? "row" : "change"),
                     DescribeCommit(write, seconds));
}

struct Refreshed {
  RefreshResult result;
  double seconds = 0;
  bool is_heard = true;  // Otherwise its report could not be printed.
};

// With `is_idle_silent`, a refresh that finds nothing new is not reported.
Result<Refreshed> RefreshOnce(const View& view, const Invocation& call,
                              const RefreshOptions& options, bool is_idle_silent) {
  const bool creates = call.command == Command::kCreateView;
  const auto start = std::chrono::steady_clock::now();
  const auto refresh = [&] {
    return creates ? view.Create(call.sql, call.tables, options) : view.Refresh(options);
  };
  ARROW_ASSIGN_OR_RAISE(
      RefreshResult result,
      WithProgress(call.quiet, creates ? "Creating the view" : "Refreshing", refresh));
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  result.write.peak_memory_bytes = PeakResidentBytes();
  if (is_idle_silent && result.write.instant.empty()) return Refreshed();
  bool is_heard = true;
  if (call.json) {
    is_heard = PrintReport(api::JsonLine(api::ToJson(api::Timed{result, elapsed.count()})));
  } else if (!call.quiet) {
    is_heard = PrintReport(DescribeRefresh(result, creates, elapsed.count()));
  }
  return Refreshed{std::move(result), elapsed.count(), is_heard};
}

// How far the view is behind the table that it lags most, as of a second ago at most. It looks by
// itself, so that a refresh which is stuck shows. Thread-safe.
class ViewLag {
 public:
  struct Figures {
    double commits = 0;
    double seconds = 0;
  };

  explicit ViewLag(const View& view) : view_(view) {}

  Figures Get() {
    const MutexLock lock(mutex_);
    if (std::chrono::steady_clock::now() < fresh_until_) return figures_;
    figures_ = Measure().ValueOr(Figures{NAN, NAN});
    fresh_until_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    return figures_;
  }

 private:
  Result<Figures> Measure() const {
    ARROW_ASSIGN_OR_RAISE(const ViewInfo info, view_.Info());
    Figures most;
    for (const ViewInfo::Source& source : info.sources) {
      ARROW_RETURN_NOT_OK(source.problem);
      most.commits = std::max(most.commits, static_cast<double>(source.commits_behind));
      most.seconds = std::max(most.seconds, source.seconds_behind);
    }
    return most;
  }

  const View& view_;
  Mutex mutex_;
  Figures figures_ GUARDED_BY(mutex_);
  std::chrono::steady_clock::time_point fresh_until_ GUARDED_BY(mutex_);
};

// Only a failure, a signal or a closed pipe ends it. A service that fails is tried again by the
// next commit.
Result<int> RefreshUntilStopped(const View& view, const Invocation& call, FollowMonitor& monitor) {
  PrepareForStop();
  ARROW_RETURN_NOT_OK(monitor.Start({{"view", call.table}}));
  RefreshOptions options = call.refresh;
  for (bool is_first = true;; is_first = false) {
    const Result<Refreshed> refreshed = RefreshOnce(view, call, options, !is_first);
    if (refreshed.ok()) {
      const RefreshResult& result = refreshed->result;
      monitor.NoteCommit(result.write, refreshed->seconds,
                         {{"rebuilt", result.rebuilt}, {"lag_seconds", result.lag_seconds}});
    }
    if (refreshed.ok() ? !refreshed->is_heard : refreshed.status().IsCancelled()) return 0;
    if (Is(ErrorKind::kConflict, refreshed.status())) {
      monitor::LogEvent(LogLevel::kWarning, "conflict",
                        {{"message", refreshed.status().message()}});
    } else {
      ARROW_RETURN_NOT_OK(refreshed);
    }
    if (options.rebuild == Rebuild::kAlways) options.rebuild = Rebuild::kIfNeeded;
    if (!Pause(call.follow_pause).ok()) return 0;
  }
}

Result<int> FollowTables(const View& view, const Invocation& call) {
  ViewLag lag(view);
  FollowMonitor monitor(call);
  monitor.metrics().Watch("weir_lag_seconds", "The age of the oldest commit that the view lacks",
                          [&] { return lag.Get().seconds; });
  monitor.metrics().Watch("weir_lag_commits", "The most commits of one table that the view lacks",
                          [&] { return lag.Get().commits; });
  return RefreshUntilStopped(view, call, monitor);
}

Status ShowView(const View& view, const Invocation& call) {
  ARROW_ASSIGN_OR_RAISE(const ViewInfo info, view.Info());
  std::vector<Cells> rows = {{"table", "path", "has up to", "behind by"}};
  for (const auto& [name, path, instant, commits, seconds, problem] : info.sources) {
    const std::string behind =
        Counted(commits, "commit") + (commits > 0 ? std::format(", {:.0f} s", seconds) : "");
    rows.push_back({name, path, instant, problem.ok() ? behind : problem.message()});
  }
  if (call.json) {
    PrintJson(api::ToJson(info), std::cout);
    return FlushOutput();
  }
  for (std::string line : Split(Trim(info.sql), '\n')) {
    if (line.ends_with('\r')) line.pop_back();
    std::ranges::replace(line, '\t', ' ');
    std::cout << Printable(line) << '\n';
  }
  std::cout << "\nLast refresh " << info.last_refresh << "; " << ByteSize(info.state_bytes)
            << " of state\n\n"
            << ColumnLayout().Format(std::move(rows));
  if (!info.problem.ok())
    std::cout << "\nIt cannot go on from here: " << Printable(info.problem.message()) << '\n';
  return FlushOutput();
}

Status DropView(const View& view, const Invocation& call) {
  if (!call.yes) {
    Status found = view.Info().status();
    if (Is(ErrorKind::kInvalidInput, found)) return found;
    ARROW_RETURN_NOT_OK(
        Confirm("this will delete the view at " + call.table + ", with its rows and state"));
  }
  ARROW_RETURN_NOT_OK(view.Drop());
  if (call.json) PrintReport(api::JsonLine({{"dropped", call.table}}));
  if (!call.json && !call.quiet) PrintReport("Dropped " + call.table);
  return Status::OK();
}

}  // namespace

Result<int> RunView(const Invocation& call) {
  ARROW_ASSIGN_OR_RAISE(const View view, View::Open(call.table, call.options));
  if (call.command == Command::kShowView || call.command == Command::kDropView) {
    ARROW_RETURN_NOT_OK(call.command == Command::kShowView ? ShowView(view, call)
                                                           : DropView(view, call));
    return 0;
  }
  if (call.follows) return FollowTables(view, call);
  ARROW_ASSIGN_OR_RAISE(const Refreshed refreshed,
                        RefreshOnce(view, call, call.refresh, /*is_idle_silent=*/false));
  PrintProfile(call, refreshed.result.write.profile);
  return ExitCodeOfWrite(refreshed.result.write);
}

}  // namespace weir::cli
