#include "cli/commands.h"
#include "cli/terminal.h"
#include "table/front_end.h"
#include "weir/log.h"

namespace weir::cli {
namespace {

int ExitCodeFor(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kInvalidInput:
    case ErrorKind::kNotFound:
      return kExitBadUsage;
    case ErrorKind::kConflict:
      return kExitConflict;
    case ErrorKind::kCommitUnknown:
      return kExitOutcomeUnknown;
    default:
      return kExitFailed;
  }
}

Status Run(const Invocation& call) {
  ARROW_RETURN_NOT_OK(MemoryBudget::OfProcess().Configure(call.memory, BudgetScope::kProcess));
  if (!call.quiet) SetLogHandler([](LogLevel, std::string_view message) { PrintMessage(message); });
  ARROW_ASSIGN_OR_RAISE(const Table table, Table::Open(call.table, call.options));
  switch (call.command) {
    case Command::kRead:
    case Command::kChanges:
      return RunRead(table, call);
    case Command::kFiles:
      return RunFiles(table, call);
    case Command::kInfo:
      return RunInfo(table, call);
    case Command::kTimeline:
      return RunTimeline(table, call);
    default:
      return RunWrite(table, call);
  }
}

}  // namespace

}  // namespace weir::cli

int main(int argc, char** argv) {
  using namespace weir::cli;  // NOLINT(google-build-using-namespace)
  int exit_code = 0;
  const arrow::Status status = weir::Guarded([&] {
    const auto parsed = ParseArguments(argc, argv);
    if (const auto* call = std::get_if<Invocation>(&parsed)) return Run(*call);
    exit_code = std::get<int>(parsed);
    return arrow::Status::OK();
  });
  if (status.ok()) return exit_code;
  PrintMessage(status.message());
  return ExitCodeFor(weir::KindOf(status));
}
