#include <unistd.h>

#include <chrono>

#include "cli/commands/commands.h"
#include "cli/output/progress.h"
#include "cli/output/reports.h"
#include "cli/output/terminal.h"
#include "memory/budget.h"
#include "weir/statement.h"

namespace weir::cli {
namespace {

using Writer = std::function<Result<WriteResult>(const Invocation&)>;

Result<WriteResult> WithWriteProgress(Invocation call, const Writer& write) {
  const bool is_typed_in = (std::ranges::count(call.inputs, "-") > 0 ||
                            std::ranges::count(std::views::values(call.tables), "-") > 0) &&
                           isatty(STDIN_FILENO) != 0;
  Progress progress(call.quiet || is_typed_in, "Reading");
  call.write.progress = progress.OfWrites();
  return write(call);
}

Result<int> WriteAndReport(const Invocation& call, const Writer& write) {
  const auto start = std::chrono::steady_clock::now();
  ARROW_ASSIGN_OR_RAISE(WriteResult result, WithWriteProgress(call, write));
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  result.peak_memory_bytes = PeakResidentBytes();
  if (call.json) {
    PrintReport(api::JsonLine(api::ToJson(api::Timed{result, elapsed.count()})));
  } else if (!call.quiet) {
    PrintReport(DescribeWrite(call, result, elapsed.count()));
  }
  PrintProfile(call, result.profile);
  return ExitCodeOfWrite(result);
}

}  // namespace

Result<int> RunWrite(const Table& table, const Invocation& call) {
  return WriteAndReport(call, [&](const Invocation& own) {
    std::optional<Input> input;
    if (!own.inputs.empty()) input = Input::FromFiles(own.inputs, own.input);
    return api::RunWrite(table, own.command, own, input);
  });
}

Result<int> RunStatement(const Invocation& call) {
  return WriteAndReport(call, [](const Invocation& own) -> Result<WriteResult> {
    ARROW_ASSIGN_OR_RAISE(const api::SqlSources sources, SourcesOf(own));
    return weir::RunStatement(own.sql, sources.tables, sources.inputs, own.write);
  });
}

Result<int> RunUndo(const Table& table, const Invocation& call) {
  const Writer undo = [&](const Invocation& own) {
    return api::RunWrite(table, own.command, own, std::nullopt);
  };
  Invocation asked = call;
  asked.write.dry_run |= call.service.dry_run;
  if (!call.yes && !asked.write.dry_run) {
    Invocation trial = call;
    trial.write.dry_run = true;
    ARROW_ASSIGN_OR_RAISE(const WriteResult planned, WithWriteProgress(trial, undo));
    std::string plan = "this will make a commit with " + DescribeChanges(call, planned);
    for (const std::string& note : planned.notes) plan += "; " + note;
    if (planned.input_rows + planned.file_groups_replaced > 0 || !planned.column_changes.empty())
      ARROW_RETURN_NOT_OK(Confirm(plan));
  }
  return WriteAndReport(asked, undo);
}

}  // namespace weir::cli
