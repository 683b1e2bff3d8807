#include "base/time.h"
#include "cli/commands/commands.h"
#include "cli/output/follow_monitor.h"
#include "cli/output/orderly_end.h"
#include "cli/output/progress.h"
#include "cli/output/terminal.h"
#include "memory/budget.h"

namespace weir::cli {
namespace {

Json InputOf(const IngestCommit& commit) {
  if (commit.topic.empty()) return {{"input_files", commit.files}};
  return {{"topic", commit.topic}, {"input_messages", commit.messages}};
}

std::string DescribeInput(const IngestCommit& commit) {
  if (!commit.topic.empty())
    return Concat("; from ", Counted(commit.messages, "message"), " of ", commit.topic);
  return commit.files > 0 ? "; from " + Counted(commit.files, "input file") : "";
}

// Returns false if nobody reads it.
bool ReportCommit(const Invocation& call, IngestCommit commit) {
  commit.write.peak_memory_bytes = PeakResidentBytes();
  if (call.json) {
    Json report = api::ToJson(api::Timed{commit.write, commit.time.count()});
    report.update(InputOf(commit));
    return PrintReport(api::JsonLine(report));
  }
  if (call.quiet) return true;
  if (commit.write.instant.empty() && commit.write.input_rows == 0)
    return PrintReport("Nothing to commit: there are no new rows");
  return PrintReport(DescribeWrite(call, commit.write, commit.time.count()) +
                     DescribeInput(commit));
}

// `note` gets each commit once it is reported, and gives its exit code.
Result<int> IngestAndReport(const Table& table, const Invocation& call, IngestOptions options,
                            const std::function<int(const IngestCommit&)>& note) {
  Progress progress(call.quiet, "");
  options.input = call.input;
  options.write = call.write;
  options.write.progress = progress.OfWrites();
  options.should_stop = IsOrderlyEndAsked;
  // A service that fails is tried again by the next commit, so only a table's last one counts.
  std::map<std::string, int> exit_codes;
  options.on_commit = [&](const IngestCommit& commit) {
    progress.Begin("");
    if (!ReportCommit(call, commit) && options.follow) AskForOrderlyEnd();
    exit_codes[commit.topic] = note(commit);
  };
  ARROW_RETURN_NOT_OK(Ingest(table, call.inputs[0], options));
  if (exit_codes.empty()) ReportCommit(call, {{.inserted = 0, .updated = 0, .deleted = 0}});
  int worst = 0;
  for (const auto& [topic, exit_code] : exit_codes) worst = std::max(worst, exit_code);
  return worst;
}

// The backlog of the latest look. It goes on ageing while a commit is under way. Thread-safe.
class IngestLag {
 public:
  void Set(const IngestBacklog& backlog) {
    const MutexLock lock(mutex_);
    backlog_ = backlog;
  }
  int64_t bytes() const {
    const MutexLock lock(mutex_);
    return backlog_.bytes;
  }
  int64_t messages() const {
    const MutexLock lock(mutex_);
    return backlog_.messages;
  }
  double seconds() const {
    const MutexLock lock(mutex_);
    return backlog_.oldest ? SecondsBetween(*backlog_.oldest, Clock().Now()) : 0;
  }

 private:
  mutable Mutex mutex_;
  IngestBacklog backlog_ GUARDED_BY(mutex_);
};

Result<int> FollowSource(const Table& table, const Invocation& call) {
  IngestLag lag;
  FollowMonitor monitor(call);
  monitor.metrics().Watch("weir_lag_seconds", "The age of the oldest input that is not committed",
                          [&] { return lag.seconds(); });
  monitor.metrics().Watch("weir_lag_bytes", "The input that is not committed",
                          [&] { return lag.bytes(); });
  if (call.inputs[0].starts_with("kafka:")) {
    monitor.metrics().Watch("weir_lag_messages", "How far the committed offsets are behind",
                            [&] { return lag.messages(); });
  }
  ARROW_RETURN_NOT_OK(
      monitor.Start({{"table", call.table}, {"source", DescribeSource(call.inputs[0])}}));
  IngestOptions options = call.ingest;
  options.on_backlog = std::bind_front(&IngestLag::Set, &lag);
  return IngestAndReport(table, call, options, [&](const IngestCommit& commit) {
    Json fields = InputOf(commit);
    fields["lag_seconds"] = lag.seconds();
    return monitor.NoteCommit(commit.write, commit.time.count(), fields);
  });
}

// A job that was stopped with files still to go must not pass for done, so it ends by its signal.
Result<int> IngestOnce(const Table& table, const Invocation& call) {
  const bool has_messages = call.inputs[0].starts_with("kafka:");
  bool has_more = true;
  IngestOptions options = call.ingest;
  options.on_backlog = [&](const IngestBacklog& backlog) { has_more = backlog.bytes > 0; };
  Result<int> exit_code = IngestAndReport(table, call, options, [&](const IngestCommit& commit) {
    PrintProfile(call, commit.write.profile);
    return ExitCodeOfWrite(commit.write);
  });
  if (exit_code.ok() && has_more)
    DieIfSignalled(Concat("stopped before all ", has_messages ? "messages" : "files",
                          " were loaded; the commits so far stand, so run it again"));
  return exit_code;
}

}  // namespace

Result<int> RunIngest(const Table& table, const Invocation& call) {
  EndInOrderOnSignals();
  return call.ingest.follow ? FollowSource(table, call) : IngestOnce(table, call);
}

}  // namespace weir::cli
