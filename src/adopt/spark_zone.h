#pragma once

#include "scan/snapshot.h"

// The time zone of the JVM that writes a table of another's. An instant of ours in that writer's
// future would hide its next commits.
namespace weir::adopt {

// Whether nothing names the zone of the table's instants.
bool IsZoneOpen(const hudi::TableConfig& config);
// The flag that does, for a message.
std::string HowToNameZone();

// Fails if the zone that we were told is at odds with the timeline, or if keys or partitions depend
// on a zone that we were not told.
Status CheckSparkZone(const scan::Snapshot& snapshot, TimePoint now);

// For whoever is about to take an instant. It fails unless the zone is named, or the timeline shows
// an offset that still holds.
Status CheckZoneIsKnown(const scan::Snapshot& snapshot, TimePoint now);
// The second half of that: it fails if a zone that had the offset of the timeline's latest write is
// now behind the one that we go by.
Status CheckClocksHaveNotChanged(const scan::Snapshot& snapshot, TimePoint now);

}  // namespace weir::adopt
