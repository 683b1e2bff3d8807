#pragma once

#include <span>

#include "hudi/timeline/commit_metadata.h"

namespace weir::txn {

class Job;
class TableLock;

// Something that must change along with the table, as Hudi's metadata table does.
class Participant {
 public:
  virtual ~Participant() = default;

  // Before an action takes its instant, so that a failure commits nothing.
  virtual Status BeforeAction(const TableLock& lock, const hudi::TableConfig& config,
                              const hudi::Timeline& timeline) const = 0;
  // Just before the write at `instant` completes. It replaces what an earlier run has recorded.
  virtual Status RecordWrite(const TableLock& lock, const hudi::TableConfig& config,
                             const hudi::Timeline& timeline, const std::string& instant,
                             std::span<const hudi::WriteStat> files) const = 0;
  // Takes back what was recorded for pending actions. It comes before they leave the timeline, or
  // that would count. An action's own writer needs no lock for this.
  virtual Status Retract(const Job& job, const hudi::TableConfig& config,
                         const hudi::Timeline& timeline,
                         const std::vector<std::string>& instants) const = 0;
  // Before a rollback or a restore deletes anything.
  virtual Status BeforeUndo(const TableLock& lock, const hudi::TableConfig& config,
                            const hudi::Timeline& timeline) const = 0;
  // Once the undo at `instant` has deleted files of completed writes.
  virtual Status RecordUndo(const TableLock& lock, const hudi::TableConfig& config,
                            const hudi::Timeline& timeline, const std::string& instant) const = 0;
};

}  // namespace weir::txn
