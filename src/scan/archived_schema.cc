#include "scan/archived_schema.h"

#include "hudi/archive/archive.h"
#include "hudi/timeline/instant_time.h"

namespace weir::scan {

Result<std::string> ArchivedSchemaOf(const Context& context, const Snapshot& past) {
  // A few are read, since a service or the drop of a partition may lack the schema of its time.
  constexpr size_t kMostCandidates = 8;
  std::set<std::string> latest;
  ARROW_RETURN_NOT_OK(hudi::ScanArchive(
      context, past.config, hudi::kEarliestTime, [&](const hudi::Instant& instant) {
        if (instant.writes_data() && instant.time <= past.timeline.latest_time() &&
            past.timeline.IsCommitted(instant.time))
          latest.insert(instant.time);
        if (latest.size() > kMostCandidates) latest.erase(latest.begin());
        return hudi::RecordVisitor();
      }));
  if (latest.empty()) return "";
  std::tuple<bool, std::string, std::string> best;  // Whether it is of a write, its time, the JSON.
  ARROW_RETURN_NOT_OK(
      hudi::ScanArchive(context, past.config, *latest.begin(),
                        [&](const hudi::Instant& instant) -> hudi::RecordVisitor {
                          if (!latest.contains(instant.time)) return nullptr;
                          return [&best, time = instant.time](const nlohmann::json& record) {
                            const hudi::CommitMetadata commit = hudi::CommitFromRecord(record);
                            if (!commit.schema.empty())
                              best = std::max(best, {!commit.is_service, time, commit.schema});
                          };
                        }));
  return std::get<2>(best);
}

}  // namespace weir::scan
