#include "scan/changes/first_change.h"

#include "hudi/timeline/instant_time.h"
#include "scan/past.h"

namespace weir::scan {

Result<std::string> FirstChangeSince(const Context& context, const Snapshot& latest,
                                     const std::string& time) {
  ARROW_ASSIGN_OR_RAISE(const std::string since, hudi::ParseUserTime(time, latest.timeline.zone()));
  ARROW_ASSIGN_OR_RAISE(const Past past, Past::Load(context, latest, since, /*with_commits=*/true));
  std::span<const hudi::History::Write> later = past.history().writes;
  std::string moment = since;
  const auto own = std::ranges::find(
      later, since, [](const hudi::History::Write& write) { return write.instant.time; });
  if (own != later.end()) {
    moment = own->instant.completion_time;
    later = {own + 1, later.end()};
  }
  for (const hudi::History::Write& write : later) {
    if (!write.commit.is_service) return "commit " + write.instant.time;
  }
  for (const hudi::History::Restore& restore : past.history().restores) {
    if (restore.instant.completion_time > moment) return "the restore " + restore.instant.time;
  }
  return "";
}

}  // namespace weir::scan
