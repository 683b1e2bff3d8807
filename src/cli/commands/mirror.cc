#include <format>
#include <iostream>

#include "base/text.h"
#include "base/time.h"
#include "cli/commands/commands.h"
#include "cli/output/follow_monitor.h"
#include "cli/output/orderly_end.h"
#include "cli/output/terminal.h"
#include "memory/budget.h"

namespace weir::cli {
namespace {

int64_t CountTables(const MirrorStatus& status, MirroredTable::State state) {
  return std::ranges::count(status.tables, state, &MirroredTable::state);
}

// Returns false if nobody reads it.
bool ReportMirrorCommit(const Invocation& call, MirrorCommit commit) {
  commit.write.peak_memory_bytes = PeakResidentBytes();
  if (call.json) return PrintReport(api::JsonLine(api::ToJson(commit)));
  if (call.quiet || commit.write.instant.empty()) return true;
  const WriteResult& write = commit.write;
  return PrintReport(Concat(
      commit.table, ": committed ", write.instant, ": ",
      commit.is_copy ? Counted(write.input_rows, "row") + " copied" : DescribeChanges(call, write),
      "; ", DescribeCommit(write, commit.time.count())));
}

// The latest status. Its lag goes on growing while a long commit keeps the next one away.
// Thread-safe.
class LatestStatus {
 public:
  void Set(const MirrorStatus& status) {
    const MutexLock lock(mutex_);
    status_ = status;
    time_ = Clock().Now();
  }
  MirrorStatus Get() const {
    const MutexLock lock(mutex_);
    MirrorStatus now = status_;
    if (now.lag_seconds > 0) now.lag_seconds += SecondsBetween(time_, Clock().Now());
    return now;
  }

 private:
  mutable Mutex mutex_;
  MirrorStatus status_ GUARDED_BY(mutex_);
  TimePoint time_ GUARDED_BY(mutex_);
};

void WatchMirror(monitor::Metrics& metrics, const LatestStatus& latest) {
  metrics.Watch("weir_lag_seconds", "The time since the tables were last known to have everything",
                [&] { return latest.Get().lag_seconds; });
  metrics.Watch("weir_lag_bytes", "The WAL that the tables do not have yet",
                [&] { return latest.Get().lag_bytes; });
  metrics.Watch("weir_retained_wal_bytes", "The WAL that the database keeps for the slot",
                [&] { return latest.Get().retained_wal_bytes; });
  metrics.Watch("weir_connected", "1 while the mirror streams from the database",
                [&] { return latest.Get().is_running; });
  metrics.Watch("weir_tables_copying", "The tables that are being copied, or wait for that",
                [&] { return CountTables(latest.Get(), MirroredTable::State::kCopying); });
  metrics.Watch("weir_tables_stopped", "The tables that a problem keeps from being mirrored",
                [&] { return CountTables(latest.Get(), MirroredTable::State::kStopped); });
}

Result<int> KeepMirror(const Mirror& mirror, const Invocation& call) {
  EndInOrderOnSignals();
  LatestStatus latest;
  std::optional<FollowMonitor> monitor;
  if (call.mirror.follow) {
    WatchMirror(monitor.emplace(call).metrics(), latest);
    ARROW_RETURN_NOT_OK(monitor->Start({{"root", call.table}}));
  }
  MirrorOptions options = call.mirror;
  options.write = call.write;
  options.should_stop = IsOrderlyEndAsked;
  options.on_status = std::bind_front(&LatestStatus::Set, &latest);
  // A service that fails is tried again by the table's next commit, so only the last one counts.
  std::map<std::string, int> exit_codes;
  options.on_commit = [&](const MirrorCommit& commit) {
    if (!ReportMirrorCommit(call, commit) && monitor) AskForOrderlyEnd();
    if (!monitor) PrintProfile(call, commit.write.profile);
    exit_codes[commit.table] =
        monitor ? monitor->NoteCommit(commit.write, commit.time.count(),
                                      {{"table", commit.table}, {"is_copy", commit.is_copy}})
                : ExitCodeAfter(commit.table + " is committed", commit.write.service_error);
  };
  const Status outcome = mirror.Run(options);
  if (outcome.IsCancelled())
    DieIfSignalled("stopped before it had caught up; the commits so far stand, so run it again");
  ARROW_RETURN_NOT_OK(outcome);
  if (!monitor && !call.json && !call.quiet) {
    const MirrorStatus status = latest.Get();
    PrintReport(Concat("Caught up with ", status.source, ": ",
                       Counted(std::ssize(status.tables), "table")));
  }
  return std::ranges::any_of(exit_codes, [](const auto& entry) { return entry.second != 0; })
             ? kExitServiceFailed
             : 0;
}

Result<int> ShowMirror(const Mirror& mirror, const Invocation& call) {
  ARROW_ASSIGN_OR_RAISE(const MirrorStatus status, mirror.GetStatus());
  const Json report = api::ToJson(status);
  if (call.json) {
    PrintJson(report, std::cout);
  } else {
    std::vector<Cells> facts = {
        {"source", status.source},
        {"slot", status.slot},
        {"running", status.is_running ? "yes" : "no"},
        {"position", status.position},
        {"lag", std::format("{:.1f} s, {} of WAL", status.lag_seconds, ByteSize(status.lag_bytes))},
        {"retained WAL",
         ByteSize(status.retained_wal_bytes) +
             (status.safe_wal_bytes
                  ? Concat("; the slot is lost after ", ByteSize(*status.safe_wal_bytes), " more")
                  : "")}};
    if (!status.problem.ok()) facts.push_back({"problem", status.problem.message()});
    std::vector<Cells> tables = {{"table", "state", "path"}};
    for (size_t i = 0; i < status.tables.size(); ++i) {
      const MirroredTable& table = status.tables[i];
      tables.push_back({table.name, report["tables"][i]["state"], table.path});
      if (!table.problem.empty()) facts.push_back({"problem", table.name + ": " + table.problem});
    }
    std::cout << ColumnLayout().Format(std::move(facts)) << '\n'
              << ColumnLayout().Format(std::move(tables));
  }
  ARROW_RETURN_NOT_OK(FlushOutput());
  const bool is_well =
      status.problem.ok() && CountTables(status, MirroredTable::State::kStopped) == 0;
  return is_well ? 0 : kExitFailed;
}

std::string DescribeComparison(const MirrorCheck& check) {
  if (!check.problem.empty()) return "not compared: " + check.problem;
  std::vector<std::string> parts;
  for (const auto& [count, what] : {std::pair(check.missing, " missing"),
                                    {check.extra, " extra"},
                                    {check.different, " different"}}) {
    if (count > 0) parts.push_back(WithCommas(count) + what);
  }
  return Concat(
      parts.empty() ? "equal" : Join(parts, ", "),
      check.keys.empty() ? "" : "; keys: ", Join(check.keys, "; "),
      check.skipped > 0 ? Concat("; ", WithCommas(check.skipped), " changed meanwhile") : "");
}

Result<int> VerifyMirror(const Mirror& mirror, const Invocation& call) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<MirrorCheck> checks, mirror.Verify());
  if (call.json) {
    PrintJson(api::ToJson(checks), std::cout);
  } else {
    std::vector<Cells> rows = {{"table", "rows", "result"}};
    for (const MirrorCheck& check : checks)
      rows.push_back({check.table, WithCommas(check.rows), DescribeComparison(check)});
    std::cout << ColumnLayout().Format(std::move(rows));
  }
  ARROW_RETURN_NOT_OK(FlushOutput());
  if (std::ranges::all_of(checks, &MirrorCheck::ok)) return 0;
  PrintMessage(
      "if no mirror is running, the tables may just be behind, so run it and verify again; to have "
      "a table copied anew, stop the mirror and move the table's folder away");
  return kExitFailed;
}

Result<int> DropMirror(const Mirror& mirror, const Invocation& call) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<std::string> dropped, mirror.Drop());
  if (call.json) {
    PrintReport(api::JsonLine({{"dropped", dropped}}));
  } else if (!call.quiet) {
    PrintReport(dropped.empty()
                    ? "Nothing to drop: the database has no slot or publication of this mirror"
                    : Concat("Dropped the ", Join(dropped, " and the "), "; the tables stay"));
  }
  return 0;
}

}  // namespace

Result<int> RunMirror(const Invocation& call) {
  ARROW_ASSIGN_OR_RAISE(const Mirror mirror, Mirror::Open(call.database, call.table, call.options));
  switch (call.mirror_command) {
    case Command::kShowMirror:
      return ShowMirror(mirror, call);
    case Command::kVerifyMirror:
      return VerifyMirror(mirror, call);
    case Command::kDropMirror:
      return DropMirror(mirror, call);
    default:
      return KeepMirror(mirror, call);
  }
}

}  // namespace weir::cli
