#include <unistd.h>

#include <chrono>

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
  PrintProfile(call, result.profile);
  return ExitCodeOfWrite(result);
}

}  // namespace weir::cli
