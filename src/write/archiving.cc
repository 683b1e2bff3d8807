#include "write/archiving.h"

#include "format/archive_writer.h"

namespace weir {

// Hudi 1.x looks in the archive only for instants before the first on the timeline, whatever its
// action. Were an old restore left there, its compaction would leave out the logs of archived
// commits. The archive of version 6 has no place for a restore, and its logs need no looking up.
std::vector<Instant> InstantsBefore(const TableConfig& config, const Timeline& timeline,
                                    const std::string& end) {
  std::vector<Instant> instants;
  std::ranges::copy_if(timeline.instants(), std::back_inserter(instants),
                       [&](const Instant& instant) {
                         return instant.time < end && instant.completed() &&
                                (config.version > 6 || instant.writes_data() ||
                                 instant.action == "clean" || instant.action == "rollback");
                       });
  return instants;
}

// Without its completed file, an instant would be pending again; and a commit that went before an
// older instant would count as never made.
Status MoveToArchive(const Job& job, const Context& context, const TableConfig& config,
                     std::span<const Instant> instants) {
  ARROW_RETURN_NOT_OK(job.CheckLock());
  ARROW_RETURN_NOT_OK(
      (config.version == 6 ? WriteToLogArchive : WriteToHistory)(context, config, instants));
  std::vector<std::vector<std::string>> steps(2);
  for (const Instant& instant : instants) {
    steps[0].push_back(InstantPath(instant.Requested(), config.version));
    steps[0].push_back(InstantPath(instant.Inflight(), config.version));
    (instant.writes_data() ? steps.emplace_back() : steps[1])
        .push_back(InstantPath(instant, config.version));
  }
  for (const std::vector<std::string>& paths : steps) {
    ARROW_RETURN_NOT_OK(job.CheckLock());
    ARROW_RETURN_NOT_OK(context.storage->Delete(paths));
  }
  return Status::OK();
}

}  // namespace weir
