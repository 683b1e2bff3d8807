#include "scan/time_range.h"

#include "format/instant_time.h"

namespace weir {
namespace {

Result<std::string> TimeOr(const std::string& given, const char* name, const TableConfig& config,
                           std::string fallback) {
  if (given.empty()) return fallback;
  return At(name, ParseUserTime(given, config.utc_timeline));
}

}  // namespace

Result<TimeRange> TimeRange::Load(const Context& context, Snapshot latest,
                                  const ReadOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const std::string since,
                        TimeOr(options.since, "since", latest.config, kEarliestTime));
  ARROW_ASSIGN_OR_RAISE(const std::string until,
                        TimeOr(options.until, "until", latest.config,
                               std::max(since, latest.timeline.latest_time())));
  if (until < since)
    return InvalidInput("the range ends (", until, ") before it starts (", since, ")");
  ARROW_ASSIGN_OR_RAISE(Past past,
                        Past::Load(context, std::move(latest), since, /*with_commits=*/true));
  const size_t count = past.CountUpTo(until);
  std::string next_since =
      count > 0 ? past.history().writes[count - 1].instant.completion_time : since;
  for (const auto& [restore, earliest_undone] : past.history().restores) {
    if (earliest_undone > since) continue;
    return MakeError(ErrorKind::kHistoryGone,
                     Concat(context.storage->Describe(""), ": the restore ", restore.time,
                            " has undone commits from before ", since,
                            "; start again from the latest snapshot"));
  }
  Snapshot end = past.After(count);
  if (count < past.history().writes.size()) ARROW_RETURN_NOT_OK(end.LoadSchema(context));
  return TimeRange{std::move(past), count, std::move(end), std::move(next_since),
                   since == kEarliestTime};
}

std::string NextSince(const Snapshot& snapshot) {
  if (snapshot.cleaned != nullptr)
    return snapshot.config.version == 6 ? "" : snapshot.timeline.latest_time();
  std::string time = kEarliestTime;
  for (const Instant& instant : snapshot.timeline.instants()) {
    if (instant.writes_data() || instant.action == "restore")
      time = std::max(time, instant.completion_time);
  }
  return time;
}

}  // namespace weir
