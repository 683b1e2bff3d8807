#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>

#include "cli/commands/commands.h"
#include "cli/output/progress.h"
#include "cli/output/reports.h"
#include "cli/output/terminal.h"
#include "memory/budget.h"

namespace weir::cli {
namespace {

Result<WriteResult> Write(const Table& table, Invocation call) {
  const bool is_typed_in = std::ranges::count(call.inputs, "-") > 0 && isatty(STDIN_FILENO) != 0;
  Progress progress(call.quiet || is_typed_in, "Reading");
  call.write.progress = progress.OfWrites();
  std::optional<Input> input;
  if (!call.inputs.empty()) input = Input::FromFiles(call.inputs, call.input);
  return api::RunWrite(table, call.command, call, input);
}

std::atomic<bool> should_end_ingest = false;

// A second signal ends the process at once, which the table survives as it does a kill.
void OnSignalToEndIngest(int signal) {
  should_end_ingest = true;
  std::ignore = std::signal(signal, SIG_DFL);
}

// Returns false if nobody reads it.
bool ReportCommit(const Invocation& call, IngestCommit commit) {
  commit.write.peak_memory_bytes = PeakResidentBytes();
  if (call.json) {
    Json report = api::ToJson(api::Timed{commit.write, commit.time.count()});
    report["input_files"] = commit.files;
    return PrintReport(api::JsonLine(report));
  }
  if (call.quiet) return true;
  if (commit.write.instant.empty() && commit.write.input_rows == 0)
    return PrintReport("Nothing to commit: there are no new rows");
  const std::string files = commit.files > 0 ? "; from " + Counted(commit.files, "input file") : "";
  return PrintReport(DescribeWrite(call, commit.write, commit.time.count()) + files);
}

}  // namespace

Result<int> RunWrite(const Table& table, const Invocation& call) {
  const auto start = std::chrono::steady_clock::now();
  ARROW_ASSIGN_OR_RAISE(WriteResult result, Write(table, call));
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  result.peak_memory_bytes = PeakResidentBytes();
  if (call.json) {
    PrintReport(api::JsonLine(api::ToJson(api::Timed{result, elapsed.count()})));
  } else if (!call.quiet) {
    PrintReport(DescribeWrite(call, result, elapsed.count()));
  }
  return ExitCodeOfWrite(result);
}

Result<int> RunIngest(const Table& table, const Invocation& call) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, OnSignalToEndIngest) == SIG_IGN && signal == SIGHUP)
      std::ignore = std::signal(signal, SIG_IGN);
  }
  Progress progress(call.quiet, "");
  IngestOptions options = call.ingest;
  options.input = call.input;
  options.write = call.write;
  options.write.progress = progress.OfWrites();
  options.should_stop = [] { return should_end_ingest.load(); };
  // A service that fails is tried again by the next commit, so only the last one counts.
  std::optional<int> exit_code;
  options.on_commit = [&](const IngestCommit& commit) {
    progress.Begin("");
    if (!ReportCommit(call, commit) && options.follow) should_end_ingest = true;
    exit_code = ExitCodeOfWrite(commit.write);
  };
  ARROW_RETURN_NOT_OK(Ingest(table, call.inputs[0], options));
  if (!exit_code) ReportCommit(call, {{.inserted = 0, .updated = 0, .deleted = 0}});
  return exit_code.value_or(0);
}

}  // namespace weir::cli
