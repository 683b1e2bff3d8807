#include "cli/write_report.h"

#include <format>

#include "cli/service_report.h"
#include "cli/sync_report.h"
#include "cli/terminal.h"
#include "front_end.h"

namespace weir::cli {

std::string DescribeCommit(const WriteResult& result, double seconds) {
  const std::string spilled =
      result.spilled_bytes > 0 ? ", " + ByteSize(result.spilled_bytes) + " spilled" : "";
  std::string line = std::format(
      "{}, {}, {:.2f} s, peak memory {}{}", Counted(result.files_written, "file"),
      ByteSize(result.bytes_written), seconds, ByteSize(result.peak_memory_bytes), spilled);
  for (const ServiceResult& service : result.services) {
    const std::string deeds = DescribeService(service, /*is_done=*/true);
    if (!deeds.empty()) line += "; " + deeds;
  }
  return line + SyncSummary(result.synced);
}

int ExitCodeOfWrite(const WriteResult& result) {
  if (result.service_error.ok()) return 0;
  PrintMessage((result.instant.empty() ? "" : "the commit stands, but ") +
               result.service_error.message());
  return kExitServiceFailed;
}

}  // namespace weir::cli
