#pragma once

#include "write/heartbeat.h"
#include "write/job.h"

namespace weir {

// The table as it is once what dead writers have left is put right: their writes and clusterings
// are rolled back, and their rollbacks and restores finished. Pending compactions and cleans are
// left to those services. It takes the lock only if there is something to do.
Result<Snapshot> LoadRecovered(Job& job);

// Whether Spark may still be running that rollback or clean, or be about to roll back that write.
// It does so without the lock, mostly without a heartbeat, and would fail if we were quicker.
bool MayBeInSparksHands(const Job& job, const Snapshot& snapshot, const Instant& pending);

// Whether that write, if it has died, is Spark's to roll back for now.
bool IsLeftToSpark(const Job& job, const Snapshot& snapshot, const Heartbeats& heartbeats,
                   const Instant& write);

// Removes the markers of instants that are not pending, and the files of those that did not commit.
// Once archival has passed such an instant, its files would count. It needs the table's lock.
Status SweepMarkers(Job& job, const Snapshot& snapshot);

}  // namespace weir
