#include "txn/archiving.h"

#include "hudi/archive/archive.h"

namespace weir::txn {

// Hudi 1.x looks in the archive only for instants before the first on the timeline, whatever its
// action. Were an old restore left there, its compaction would leave out the logs of archived
// commits. The archive of version 6 has no place for a restore, and its logs need no looking up.
std::vector<hudi::Instant> InstantsBefore(const hudi::TableConfig& config,
                                          const hudi::Timeline& timeline, const std::string& end) {
  std::vector<hudi::Instant> instants;
  std::ranges::copy_if(timeline.instants(), std::back_inserter(instants),
                       [&](const hudi::Instant& instant) {
                         return instant.time < end && instant.completed() &&
                                (config.version > 6 || instant.writes_data() ||
                                 instant.action == hudi::Action::kClean ||
                                 instant.action == hudi::Action::kRollback);
                       });
  return instants;
}

// Without its completed file, an instant would be pending again; and a commit that went before an
// older instant would count as never made.
Status MoveToArchive(const TableLock& lock, const Context& context, const hudi::TableConfig& config,
                     std::span<const hudi::Instant> instants) {
  ARROW_RETURN_NOT_OK((config.version == 6 ? hudi::WriteToLogArchive : hudi::WriteToHistory)(
      lock, context, config, instants));
  std::vector<std::vector<std::string>> steps(2);
  for (const hudi::Instant& instant : instants) {
    steps[0].push_back(hudi::InstantPath(instant.Requested(), config.version));
    steps[0].push_back(hudi::InstantPath(instant.Inflight(), config.version));
    (instant.writes_data() ? steps.emplace_back() : steps[1])
        .push_back(hudi::InstantPath(instant, config.version));
  }
  for (const std::vector<std::string>& paths : steps) {
    ARROW_RETURN_NOT_OK(lock.CheckHeld());
    ARROW_RETURN_NOT_OK(context.storage->Delete(paths));
  }
  return Status::OK();
}

}  // namespace weir::txn
