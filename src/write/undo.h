#pragma once

#include "format/undo_records.h"
#include "write/heartbeat.h"

// Rollbacks and restores. These need the table's lock from start to end, so one that is found
// pending under the lock has been killed. They can be repeated until they succeed.
namespace weir {

// Undoes a write that has not completed, and whose writer is dead.
Status RollBack(Job& job, const Snapshot& snapshot, const Instant& write, Liveness writer);

// Carries out a pending rollback or restore, whose targets, the newest first, and their files are
// known.
Status Undo(Job& job, const Snapshot& snapshot, const Instant& undo,
            const std::vector<Instant>& targets, const UndoneFiles& files);
// The same, from its plan.
Status FinishUndo(Job& job, const Snapshot& snapshot, const Instant& undo);

// Removes an instant's markers, and then its heartbeat.
Status DeleteTraces(Storage& storage, const std::string& instant);

}  // namespace weir
