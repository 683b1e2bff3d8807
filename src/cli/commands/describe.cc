#include <iostream>

#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/output/progress.h"
#include "cli/output/reports.h"
#include "cli/output/row_output.h"
#include "cli/output/terminal.h"
#include "memory/budget.h"

namespace weir::cli {
namespace {

Cells ToCells(const FileSliceInfo& slice) {
  int64_t log_bytes = 0;
  for (const FileSliceInfo::File& log : slice.logs) log_bytes += log.bytes;
  return {slice.partition, slice.base ? ByteSize(slice.base->bytes) : "",
          std::to_string(slice.logs.size()), slice.logs.empty() ? "" : ByteSize(log_bytes),
          slice.base ? slice.base->path : "none, in group " + slice.file_id};
}

}  // namespace

Status RunFiles(const Table& table, const Invocation& call) {
  ARROW_ASSIGN_OR_RAISE(const auto slices, WithProgress(call.quiet, "Listing",
                                                        [&] { return table.Files(call.read); }));
  if (call.json) {
    // A slice at a time: as one object, a large table's would take ten times their memory.
    std::cout << '[';
    for (const FileSliceInfo& slice : slices) {
      PrintJson(api::ToJson(slice), std::cout << (&slice == slices.data() ? "" : ","));
    }
    std::cout << "]\n";
    return FlushOutput();
  }
  constexpr size_t kRowsToAlign = 1000;
  ColumnLayout layout;
  std::vector<Cells> rows = {{"partition", "base_size", "logs", "log_size", "base_file"}};
  for (const FileSliceInfo& slice : slices) {
    rows.push_back(ToCells(slice));
    if (rows.size() == kRowsToAlign) std::cout << layout.Format(std::exchange(rows, {}));
  }
  std::cout << layout.Format(std::move(rows));
  return FlushOutput();
}

Status RunTimeline(const Table& table, const Invocation& call) {
  ARROW_ASSIGN_OR_RAISE(const auto entries, table.Timeline(call.read.since));
  if (call.json) {
    PrintJson(api::ToJson(entries), std::cout);
    return FlushOutput();
  }
  const auto cell = [](const std::optional<int64_t>& rows) {
    return rows ? WithCommas(*rows) : "";
  };
  std::vector<Cells> rows = {{"instant", "action", "state", "completion_time", "operation",
                              "inserted", "updated", "deleted"}};
  for (const TimelineEntry& entry : entries) {
    rows.push_back({entry.instant, entry.action, entry.state, entry.completion_time,
                    entry.operation, cell(entry.inserted), cell(entry.updated),
                    cell(entry.deleted)});
    if (!entry.sent_to_buckets) continue;
    rows.back().push_back(cell(entry.sent_to_buckets));
    if (rows.front().size() < rows.back().size()) rows.front().emplace_back("sent_to_buckets");
  }
  std::cout << ColumnLayout().Format(std::move(rows));
  return FlushOutput();
}

Result<int> RunCheck(const Table& table, const Invocation& call) {
  ARROW_ASSIGN_OR_RAISE(const CheckResult result,
                        WithProgress(call.quiet, "Checking", [&] { return table.Check(); }));
  if (call.json) {
    Json report = api::ToJson(result);
    report["peak_memory_bytes"] = PeakResidentBytes();
    PrintJson(report, std::cout);
  } else {
    for (const auto& [kind, path, message] : result.faults)
      std::cout << Printable(Concat(kind, ": ", path, path.empty() ? "" : ": ", message)) << '\n';
  }
  if (!call.json && !call.quiet) {
    std::cout << (result.faults.empty() ? "Sound" : Counted(std::ssize(result.faults), "fault"))
              << ": read " << Counted(result.rows, "row") << " in " << Counted(result.files, "file")
              << '\n';
  }
  if (const Status printed = FlushOutput(); !IsClosedPipe(printed)) ARROW_RETURN_NOT_OK(printed);
  PrintProfile(call, result.profile);
  return result.faults.empty() ? 0 : kExitFailed;
}

Status RunRead(const Table& table, const Invocation& call) {
  Progress progress(HidesProgress(call), "Reading");
  ARROW_ASSIGN_OR_RAISE(const auto rows, call.command == Command::kChanges
                                             ? table.Changes(call.read)
                                             : table.Read(call.read));
  return Export(rows, call, progress);
}

Result<api::SqlSources> SourcesOf(const Invocation& call) {
  api::SqlSources sources;
  for (const auto& [name, path] : call.tables)
    ARROW_RETURN_NOT_OK(sources.Add(name, path, call.options, call.input));
  return sources;
}

Status RunSql(const Invocation& call) {
  Progress progress(HidesProgress(call), "Answering");
  ARROW_ASSIGN_OR_RAISE(const api::SqlSources sources, SourcesOf(call));
  ARROW_ASSIGN_OR_RAISE(const auto rows, RunQuery(call.sql, sources.tables, sources.inputs));
  return Export(rows, call, progress);
}

}  // namespace weir::cli
