#include <chrono>
#include <format>
#include <iostream>

#include "cli/commands.h"
#include "cli/service_report.h"
#include "cli/sync_report.h"
#include "cli/terminal.h"
#include "table/front_end.h"

namespace weir::cli {
namespace {

std::string DescribeRows(const WriteResult& result) {
  std::vector<std::string> parts;
  int64_t skipped = result.input_rows;
  for (const auto& [count, verb] :
       {std::pair(result.inserted, " inserted"), std::pair(result.updated, " updated"),
        std::pair(result.deleted, " deleted")}) {
    if (count.value_or(0) > 0) parts.push_back(WithCommas(count.value_or(0)) + verb);
    skipped -= count.value_or(0);
  }
  if (!result.inserted) return Counted(result.input_rows, "row") + " sent to their buckets";
  if (skipped > 0) parts.push_back(WithCommas(skipped) + " skipped (repeated, older or absent)");
  return parts.empty() ? "the input has no rows" : Join(parts, ", ");
}

std::string Summary(const Invocation& call, const WriteResult& result, double seconds) {
  if (result.repeated)
    return "Nothing to commit: commit " + result.instant + " had that idempotency key";
  std::string rows = DescribeRows(result);
  if (result.input_rows == 0 && !call.read.where.empty()) rows = "no row meets the condition";
  if (result.file_groups_replaced > 0) {
    rows += ", in place of " + Counted(result.file_groups_replaced, "file group");
  }
  if (call.write.dry_run) return "Dry run, nothing committed: " + rows;
  if (result.instant.empty()) return "Nothing to commit: " + rows;
  const std::string spilled =
      result.spilled_bytes > 0 ? ", " + ByteSize(result.spilled_bytes) + " spilled" : "";
  std::string line =
      std::format("Committed {}: {}; {}, {}, {:.2f} s, peak memory {}{}", result.instant, rows,
                  Counted(result.files_written, "file"), ByteSize(result.bytes_written), seconds,
                  ByteSize(result.peak_memory_bytes), spilled);
  for (const ServiceResult& service : result.services) {
    const std::string deeds = DescribeService(service, /*is_done=*/true);
    if (!deeds.empty()) line += "; " + deeds;
  }
  return line;
}

std::string SyncSummary(const std::vector<SyncedTable>& tables) {
  std::vector<std::string> names(tables.size());
  std::ranges::transform(tables, names.begin(), &SyncedTable::name);
  return names.empty() ? "" : "; synced " + Join(names, ", ");
}

Result<WriteResult> Write(const Table& table, const Invocation& call) {
  if (call.inputs.empty()) return table.DeleteWhere(call.read.where, call.write);
  const Input input = Input::FromFiles(call.inputs, call.input_format);
  if (call.command == Command::kUpsert) return table.Upsert(input, call.write);
  if (call.command == Command::kOverwrite) return table.Overwrite(input, call.scope, call.write);
  return call.command == Command::kAppend ? table.Append(input, call.write)
                                          : table.Delete(input, call.write);
}

}  // namespace

Result<int> RunWrite(const Table& table, const Invocation& call) {
  const auto start = std::chrono::steady_clock::now();
  ARROW_ASSIGN_OR_RAISE(WriteResult result, Write(table, call));
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  result.peak_memory_bytes = PeakResidentBytes();
  if (call.json) {
    Json services = Json::array();
    for (const ServiceResult& service : result.services) services.push_back(ServiceToJson(service));
    PrintJson({{"instant", OrNull(result.instant)},
               {"completion_time", OrNull(result.completion_time)},
               {"input_rows", result.input_rows},
               {"inserted", OrNull(result.inserted)},
               {"updated", OrNull(result.updated)},
               {"deleted", OrNull(result.deleted)},
               {"file_groups_replaced", result.file_groups_replaced},
               {"repeated", result.repeated},
               {"retries", result.retries},
               {"services", services},
               {"synced", SyncToJson(result.synced)},
               {"files_written", result.files_written},
               {"bytes_written", result.bytes_written},
               {"spilled_bytes", result.spilled_bytes},
               {"peak_memory_bytes", result.peak_memory_bytes},
               {"seconds", elapsed.count()}},
              std::cout);
  } else if (!call.quiet) {
    std::cout << Summary(call, result, elapsed.count()) << SyncSummary(result.synced) << '\n';
  }
  if (result.service_error.ok()) return 0;
  PrintMessage((result.instant.empty() ? "" : "the commit stands, but ") +
               result.service_error.message());
  return kExitServiceFailed;
}

}  // namespace weir::cli
