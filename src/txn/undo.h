#pragma once

#include "hudi/timeline/undo_records.h"
#include "txn/heartbeat.h"

// Rollbacks and restores. They hold the lock from start to end, so one that is found
// pending under the lock has been killed. They can be repeated until they succeed.
namespace weir::txn {

// Undoes a write that has not completed, and whose writer is dead.
Status RollBack(const TableLock& lock, const scan::Snapshot& snapshot, const hudi::Instant& write,
                Liveness writer);

// Carries out a pending rollback or restore, whose targets, the newest first, and their files are
// known.
Status Undo(const TableLock& lock, const scan::Snapshot& snapshot, const hudi::Instant& undo,
            const std::vector<hudi::Instant>& targets, const hudi::UndoneFiles& files);
// Carries out a pending rollback or restore by its plan.
Status FinishUndo(const TableLock& lock, const scan::Snapshot& snapshot, const hudi::Instant& undo);

// Removes an instant's markers, and then its heartbeat.
Status DeleteTraces(Storage& storage, const std::string& instant);

}  // namespace weir::txn
