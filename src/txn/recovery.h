#pragma once

#include "txn/heartbeat.h"

namespace weir::txn {

// The table as it is once what dead writers have left is put right: their writes and clusterings
// are rolled back, and their rollbacks and restores finished. Pending compactions and cleans are
// left to those services. It takes the lock only if there is something to do.
Result<scan::Snapshot> LoadRecovered(Job& job);

// Whether Spark may still be running that rollback or clean, or be about to roll back that write.
// It does so without the lock, mostly without a heartbeat, and would fail if we were quicker.
bool MayBeInSparksHands(const Job& job, const scan::Snapshot& snapshot,
                        const hudi::Instant& pending);

// Whether that write, if it has died, is Spark's to roll back for now.
bool IsLeftToSpark(const Job& job, const scan::Snapshot& snapshot, const Heartbeats& heartbeats,
                   const hudi::Instant& write);

// Removes the markers of instants that are not pending, and the files of those that did not commit.
// Once archival has passed such an instant, its files would count.
Status SweepMarkers(const TableLock& lock, const scan::Snapshot& snapshot);

// Runs `attempt` on the recovered table, and again on a fresh snapshot each time that it loses to
// another writer. Returns how often it was repeated.
//
// Luck alone would let a slow writer starve among quick ones. So from the third on, an attempt
// holds the table's lock throughout, unless it takes so long that the others would give up waiting.
// One that loses even so is followed by one without the lock, for which its rival may be waiting.
Result<int> RunAttempts(Job& job, const std::function<Status(scan::Snapshot)>& attempt);

}  // namespace weir::txn
