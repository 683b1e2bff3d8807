#include <chrono>
#include <format>
#include <iostream>

#include "base/interrupt.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/output/progress.h"
#include "cli/output/reports.h"
#include "cli/output/terminal.h"
#include "memory/budget.h"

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
  int exit_code = 0;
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
  return Refreshed{ExitCodeOfWrite(result.write), is_heard};
}

// Only a failure, a signal or a closed pipe ends it. A service that fails is tried again by the
// next commit.
Result<int> Follow(const View& view, const Invocation& call, RefreshOptions options) {
  PrepareForStop();
  for (bool is_first = true;; is_first = false) {
    const Result<Refreshed> refreshed = RefreshOnce(view, call, options, !is_first);
    if (refreshed.ok() ? !refreshed->is_heard : refreshed.status().IsCancelled()) return 0;
    if (!Is(ErrorKind::kConflict, refreshed.status())) ARROW_RETURN_NOT_OK(refreshed);
    if (options.rebuild == Rebuild::kAlways) options.rebuild = Rebuild::kIfNeeded;
    if (!Pause(call.follow_pause).ok()) return 0;
  }
}

Status ShowView(const View& view, const Invocation& call) {
  ARROW_ASSIGN_OR_RAISE(const ViewInfo info, view.Info());
  std::vector<Cells> rows = {{"table", "path", "has up to", "behind by"}};
  for (const auto& [name, path, instant, behind, problem] : info.sources) {
    rows.push_back(
        {name, path, instant, problem.ok() ? Counted(behind, "commit") : problem.message()});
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
  if (call.follows) return Follow(view, call, call.refresh);
  ARROW_ASSIGN_OR_RAISE(const Refreshed refreshed,
                        RefreshOnce(view, call, call.refresh, /*is_idle_silent=*/false));
  return refreshed.exit_code;
}

}  // namespace weir::cli
