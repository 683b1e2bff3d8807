#include "write/spark_zone.h"

#include <format>

#include "base/log.h"
#include "format/time_folders.h"
#include "write/stored_spelling.h"

namespace weir {
namespace {

std::string OffsetText(std::chrono::seconds offset) {
  return std::format("UTC{}{:%H:%M}", offset.count() < 0 ? '-' : '+', std::chrono::abs(offset));
}

std::string HowToNameZone() {
  return Concat("name the zone of Spark's JVM once, with --set ", kSparkZoneKey,
                "=ZONE (UTC, or as Region/City)");
}

bool PlacesRowsByZone(const Snapshot& snapshot) {
  const TableConfig& config = snapshot.config;
  const arrow::Schema& columns = *snapshot.schema.data;
  for (size_t i = 0; i < config.partition.size(); ++i) {
    const auto type = TypeAtPath(columns, config.partition[i]);
    const TimeFolders* folders = config.TimeFoldersOf(i);
    if (folders != nullptr && type != nullptr && folders->NeedsSparkZone(*type)) return true;
  }
  return (config.timestamps_are_text || config.has_sql_timestamp_paths) &&
         SpellsTimestamps(config, columns);
}

}  // namespace

Status CheckSparkZone(const Snapshot& snapshot, TimePoint now) {
  const TableConfig& config = snapshot.config;
  const std::optional<SeenZone>& seen = snapshot.timeline.seen_zone();
  if (config.spark_zone) {
    if (!seen || config.spark_zone->OffsetAt(seen->when) <= seen->offset()) return Status::OK();
    return InvalidInput("the table's instants are in ", OffsetText(seen->offset()), ", but ",
                        kSparkZoneKey, " is ahead of that, and would hide Spark's next writes; ",
                        HowToNameZone());
  }
  const TimeZone& zone = snapshot.timeline.zone();
  if (!seen && zone.OffsetAt(now).count() > 0) {
    return InvalidInput("nothing shows the zone of the table's instants, and this process's, ",
                        OffsetText(zone.OffsetAt(now)), ", may be ahead of it; ", HowToNameZone());
  }
  if (!PlacesRowsByZone(snapshot)) return Status::OK();
  // Unless told, we make keys and folders in UTC, whatever our own zone is.
  for (const auto ago : {std::chrono::days(0), std::chrono::days(182)}) {
    if (zone.OffsetAt(now - ago).count() == 0) continue;
    return InvalidInput("the table's keys or partitions depend on a time zone, which seems to be ",
                        OffsetText(zone.OffsetAt(now - ago)), "; ", HowToNameZone());
  }
  return Status::OK();
}

void WarnOfGuessedZone(const Snapshot& snapshot, TimePoint now, bool is_first_change) {
  const TimeZone& zone = snapshot.timeline.zone();
  if (snapshot.config.utc_timeline || snapshot.config.spark_zone) return;
  const std::string offset = OffsetText(zone.OffsetAt(now));
  if (!zone.is_of_process()) {
    Log(LogLevel::kWarning,
        Concat("the table's instants are in ", offset,
               ", and Weir follows that; so that it also follows a change of the clocks, ",
               HowToNameZone()));
  } else if (is_first_change && !snapshot.timeline.seen_zone()) {
    Log(LogLevel::kWarning,
        Concat("nothing shows the zone of the table's instants, so Weir takes ", offset,
               "; west of that, Spark's next writes would be hidden, so ", HowToNameZone()));
  }
}

}  // namespace weir
