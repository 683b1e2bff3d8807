#pragma once

#include "write/job.h"

namespace weir {

// Runs `attempt` on the recovered table, and again on a fresh snapshot each time that it loses to
// another writer. Returns how often it was repeated.
//
// Luck alone would let a slow writer starve among quick ones. So from the third on, an attempt
// holds the table's lock throughout, unless it takes so long that the others would give up waiting.
// One that loses even so is followed by one without the lock, for which its rival may be waiting.
Result<int> RunAttempts(Job& job, const std::function<Status(Snapshot)>& attempt);

}  // namespace weir
