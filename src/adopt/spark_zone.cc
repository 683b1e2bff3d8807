#include "adopt/spark_zone.h"

#include <format>

#include "hudi/keys/time_folders.h"
#include "hudi/keys/value_text.h"

namespace weir::adopt {
namespace {

std::string OffsetText(std::chrono::seconds offset) {
  return std::format("UTC{}{:%H:%M}", offset.count() < 0 ? '-' : '+', std::chrono::abs(offset));
}

Status AskForZone(std::string_view reason) {
  return InvalidInput(reason, "; say it once, with ", HowToNameZone());
}

bool PlacesRowsByZone(const scan::Snapshot& snapshot) {
  const hudi::TableConfig& config = snapshot.config;
  const arrow::Schema& columns = *snapshot.schema.data;
  for (size_t i = 0; i < config.partition.size(); ++i) {
    const auto type = schema::TypeAtPath(columns, config.partition[i]);
    const hudi::TimeFolders* folders = config.TimeFoldersOf(i);
    if (folders != nullptr && type != nullptr && folders->NeedsSparkZone(*type)) return true;
  }
  return (config.timestamps_are_text || config.has_sql_timestamp_paths) &&
         hudi::SpellsTimestamps(config, columns);
}

}  // namespace

bool IsZoneOpen(const hudi::TableConfig& config) {
  return !config.utc_timeline && !config.spark_zone;
}

std::string HowToNameZone() {
  return Concat(HoodieOption(kSparkZoneKey, "ZONE"),
                " for the zone of Spark's JVM (UTC, or as Region/City)");
}

Status CheckSparkZone(const scan::Snapshot& snapshot, TimePoint now) {
  const hudi::TableConfig& config = snapshot.config;
  const std::optional<hudi::SeenZone>& seen = snapshot.timeline.seen_zone();
  if (config.spark_zone) {
    if (!seen || config.spark_zone->OffsetAt(seen->when) <= seen->offset()) return Status::OK();
    return AskForZone(Concat("the table's instants are in ", OffsetText(seen->offset()), ", but ",
                             kSparkZoneKey,
                             " is ahead of that, and would hide Spark's next writes"));
  }
  if (!PlacesRowsByZone(snapshot)) return Status::OK();
  // Unless told, we make keys and folders in UTC, whatever our own zone is.
  const TimeZone& zone = snapshot.timeline.zone();
  for (const auto ago : {std::chrono::days(0), std::chrono::days(182)}) {
    if (zone.OffsetAt(now - ago).count() == 0) continue;
    return AskForZone(
        Concat("the table's keys or partitions depend on a time zone, which seems to be ",
               OffsetText(zone.OffsetAt(now - ago))));
  }
  return Status::OK();
}

Status CheckZoneIsKnown(const scan::Snapshot& snapshot, TimePoint now) {
  if (!IsZoneOpen(snapshot.config) || snapshot.timeline.seen_zone())
    return CheckClocksHaveNotChanged(snapshot, now);
  return AskForZone(
      "nothing shows the time zone of the table's instants, and one that is ahead of Spark's would "
      "hide its next writes");
}

Status CheckClocksHaveNotChanged(const scan::Snapshot& snapshot, TimePoint now) {
  const std::optional<hudi::SeenZone>& seen = snapshot.timeline.seen_zone();
  if (!IsZoneOpen(snapshot.config) || !seen) return Status::OK();
  // An instant with the old offset that is taken just after a change would pass for a sign of it.
  const TimePoint soon = now + std::chrono::minutes(15);
  const std::chrono::seconds own = snapshot.timeline.zone().OffsetAt(soon);
  // Servers run in UTC, and are not to be stopped each autumn for the sake of the Azores.
  if (own.count() == 0 && seen->offset().count() == 0) return Status::OK();
  const auto offset_at = [](const std::chrono::time_zone& zone, TimePoint time) {
    return zone.get_info(std::chrono::floor<std::chrono::seconds>(time)).offset;
  };
  for (const std::chrono::time_zone& zone : std::chrono::get_tzdb().zones) {
    if (offset_at(zone, seen->when) != seen->offset() || offset_at(zone, soon) >= own) continue;
    return AskForZone(Concat("the table's latest write was made in ", OffsetText(seen->offset()),
                             ", but clocks have changed since, and if Spark's zone is such as ",
                             zone.name(), ", this one would hide its next writes"));
  }
  return Status::OK();
}

}  // namespace weir::adopt
