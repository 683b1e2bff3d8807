#include "base/text.h"
#include "base/units.h"
#include "cli/output/reports.h"
#include "cli/output/terminal.h"

namespace weir::cli {

std::string DescribeService(const ServiceResult& result, bool is_done) {
  std::vector<std::string> parts;
  const auto add = [&](int64_t count, const char* verb, const char* done, const char* noun,
                       const std::string& more) {
    if (count > 0) parts.push_back(Concat(is_done ? done : verb, " ", Counted(count, noun), more));
  };
  const std::string into = is_done ? Concat(" into ", Counted(result.files_written, "file"), " (",
                                            ByteSize(result.bytes_written), ")")
                                   : "";
  if (result.service == "cluster") {
    add(result.file_groups, "cluster", "clustered", "file group", into);
  } else {
    add(result.file_groups, "compact", "compacted", "file group", into);
  }
  if (result.service == "archive") {
    add(result.instants, "archive", "archived", "instant", "");
  } else {
    add(result.instants, "undo", "undid", "commit", "");
  }
  add(result.files_deleted, "delete", "deleted", "old file",
      result.bytes_deleted > 0 ? Concat(" (", ByteSize(result.bytes_deleted), ")") : "");
  return Join(parts, " and ");
}

}  // namespace weir::cli
