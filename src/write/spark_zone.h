#pragma once

#include "scan/snapshot.h"

// The time zone of the JVM that writes a table of another's. An instant of ours in that writer's
// future would hide its next commits.
namespace weir {

// Fails if the zone that we would go by is at odds with the timeline, or is too risky a guess.
Status CheckSparkZone(const Snapshot& snapshot, TimePoint now);

// Says what we go by, if nobody has told us and it is not plain.
void WarnOfGuessedZone(const Snapshot& snapshot, TimePoint now, bool is_first_change);

}  // namespace weir
