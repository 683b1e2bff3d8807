#pragma once

#include <span>

#include "hudi/timeline/commit_metadata.h"

namespace weir::txn {

class Job;

// Something that must change along with the table, as Hudi's metadata table does. In each call, the
// config and the timeline were read under the table's lock.
class Participant {
 public:
  virtual ~Participant() = default;

  // Before an action takes its instant, so that a failure commits nothing.
  virtual Status BeforeAction(Job& job, const hudi::TableConfig& config,
                              const hudi::Timeline& timeline) const = 0;
  // Just before the write at `instant` completes. It replaces what an earlier run has recorded.
  virtual Status RecordWrite(Job& job, const hudi::TableConfig& config,
                             const hudi::Timeline& timeline, const std::string& instant,
                             std::span<const hudi::WriteStat> files) const = 0;
  // Takes back what was recorded for pending actions. It comes before they leave the timeline, or
  // that would count. The action's own writer may call it without the lock.
  virtual Status Retract(const Job& job, const hudi::TableConfig& config,
                         const hudi::Timeline& timeline,
                         const std::vector<std::string>& instants) const = 0;
  // Before a rollback or a restore deletes anything.
  virtual Status BeforeUndo(Job& job, const hudi::TableConfig& config,
                            const hudi::Timeline& timeline) const = 0;
  // Once the undo at `instant` has deleted files of completed writes.
  virtual Status RecordUndo(Job& job, const hudi::TableConfig& config,
                            const hudi::Timeline& timeline, const std::string& instant) const = 0;
};

}  // namespace weir::txn
