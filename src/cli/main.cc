#include <atomic>
#include <csignal>

#include "api/fields.h"
#include "base/interrupt.h"
#include "cli/commands/commands.h"
#include "cli/output/follow_monitor.h"
#include "cli/output/terminal.h"
#include "memory/budget.h"
#include "weir/log.h"

namespace weir::cli {
namespace {

std::atomic<int> stop_signal = 0;

void DieOf(int signal) {
  std::ignore = std::signal(signal, SIG_DFL);
  sigset_t only{};
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::ignore = std::raise(signal);
}

// After a second signal, it is left to the next writer to clean up.
void OnStopSignal(int signal) {
  if (stop_signal.exchange(signal) != 0 || !RequestStop()) DieOf(signal);
}

void HandleStopSignals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, OnStopSignal) == SIG_IGN && signal == SIGHUP)
      std::ignore = std::signal(signal, SIG_IGN);
  }
}

Result<int> Done(const Status& status) { return status.ok() ? Result<int>(0) : status; }

Result<int> Run(Invocation call) {
  ARROW_RETURN_NOT_OK(MemoryBudget::OfProcess().Configure(call.memory, BudgetScope::kProcess));
  if (call.command == Command::kServe) return Done(RunServe(call));
  if (const Status known = api::SiftSparkOptions(call.options); !known.ok())
    return InvalidInput(known.message());  // As for any other mistake in the command line.
  if (!call.output_path.empty()) HandleStopSignals();
  if (call.command == Command::kQuery) return Done(RunSql(call));
  if (call.command == Command::kMirror) return RunMirror(call);
  if (call.command == Command::kStatement) {
    HandleStopSignals();
    return RunStatement(call);
  }
  if (call.command >= Command::kCreateView && call.command <= Command::kDropView) {
    HandleStopSignals();
    return RunView(call);
  }
  ARROW_ASSIGN_OR_RAISE(const Table table, Table::Open(call.table, call.options));
  switch (call.command) {
    case Command::kIngest:
      return RunIngest(table, call);
    case Command::kRead:
    case Command::kChanges:
      return Done(RunRead(table, call));
    case Command::kFiles:
      return Done(RunFiles(table, call));
    case Command::kInfo:
      return Done(RunInfo(table, call));
    case Command::kTimeline:
      return Done(RunTimeline(table, call));
    case Command::kCheck:
      return RunCheck(table, call);
    case Command::kSync:
      return Done(RunSync(table, call));
    default:
      break;
  }
  HandleStopSignals();
  if (call.command <= Command::kDelete) return RunWrite(table, call);
  if (call.command == Command::kRevert || !call.to.empty()) return RunUndo(table, call);
  if (call.command == Command::kConfig) return Done(RunConfig(table, call));
  if (call.command == Command::kPublish) return RunPublish(table, call);
  if (call.command == Command::kAlter) return RunAlter(table, call);
  if (call.command == Command::kDropMetadata) return Done(RunDropMetadata(table, call));
  return call.command >= Command::kCreateSavepoint ? Done(RunSavepoint(table, call))
                                                   : RunService(table, call);
}

Result<int> RunWithMessages(const Invocation& call) {
  if (call.follows || call.ingest.follow || call.mirror.follow)
    return RunWithEventLog(call.quiet, [&] { return Run(call); });
  SetLogHandler([quiet = call.quiet](LogLevel level, std::string_view message) {
    if (level == LogLevel::kWarning) PrintMessage(Concat("warning: ", message));
    if (level == LogLevel::kInfo && !quiet) PrintMessage(message);
  });
  return Run(call);
}

}  // namespace

}  // namespace weir::cli

int main(int argc, char** argv) {  // NOLINT(*-exception-escape): std::format, for a bad format.
  using namespace weir::cli;       // NOLINT(google-build-using-namespace)
  TakeOverStandardStreams();
  weir::SetWording(weir::api::WordForCommandLine);
  const arrow::Result<int> exit_code = weir::Guarded([&]() -> arrow::Result<int> {
    const auto parsed = ParseArguments(argc, argv);
    if (const auto* call = std::get_if<Invocation>(&parsed)) return RunWithMessages(*call);
    ARROW_RETURN_NOT_OK(FlushOutput());
    return std::get<int>(parsed);
  });
  if (exit_code.ok()) return *exit_code;
  if (IsClosedPipe(exit_code.status())) DieOf(SIGPIPE);  // As any filter, but having cleaned up.
  const weir::ErrorKind kind = weir::KindOf(exit_code.status());
  if (stop_signal != 0 && kind != weir::ErrorKind::kCommitUnknown) {
    PrintMessage("interrupted; the table's rows are as they were");
    DieOf(stop_signal);  // So that a shell's loop stops too.
  }
  PrintMessage(exit_code.status().message());
  return ExitCodeFor(kind);
}
