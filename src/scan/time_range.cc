#include "scan/time_range.h"

#include "base/interrupt.h"
#include "hudi/timeline/instant_time.h"
#include "scan/table_listing.h"

namespace weir::scan {
namespace {

Result<std::string> TimeOr(const std::string& given, const char* name,
                           const hudi::Timeline& timeline, std::string fallback) {
  if (given.empty()) return fallback;
  return At(name, hudi::ParseUserTime(given, timeline.zone()));
}

// Whether completion times are whole seconds, so that a write that is yet to come may share the
// last one's.
bool HasCoarseTimes(const Context& context, const hudi::TableConfig& config) {
  return !config.records_completion_times() && context.storage->is_object_store();
}

// Waits until the second of the snapshot's latest time is over, and loads it again. Returns the end
// of that second, by which it lacks no write.
Result<std::string> Settle(const Context& context, Snapshot& snapshot) {
  constexpr std::chrono::milliseconds kSecondAndSkew(1500);
  std::string end = snapshot.timeline.latest_time().substr(0, 14) + "999";
  const TimePoint settled = context.clock->Now() - kSecondAndSkew;
  if (hudi::FormatInstantTime(settled, snapshot.timeline.zone()) <= end) {
    ARROW_RETURN_NOT_OK(Pause(kSecondAndSkew));
  }
  ARROW_ASSIGN_OR_RAISE(std::optional<Snapshot> again, Snapshot::Load(context));
  if (again) snapshot = std::move(*again);
  return end;
}

}  // namespace

Result<TimeRange> TimeRange::Load(const Context& context, Snapshot latest,
                                  const ReadOptions& options, bool always_with_commits) {
  ARROW_ASSIGN_OR_RAISE(const std::string since,
                        TimeOr(options.since, "since", latest.timeline, hudi::kEarliestTime));
  std::string known_until = latest.timeline.latest_time();
  if (!known_until.empty() && HasCoarseTimes(context, latest.config)) {
    ARROW_ASSIGN_OR_RAISE(known_until, Settle(context, latest));
  }
  known_until = std::max(since, known_until);
  ARROW_ASSIGN_OR_RAISE(std::string until,
                        TimeOr(options.until, "until", latest.timeline, known_until));
  if (until < since) {
    return InvalidInput("the range ends (", until, ") before it starts (", since, ")");
  }
  until = std::min(until, known_until);
  ARROW_ASSIGN_OR_RAISE(Past past,
                        Past::Load(context, std::move(latest), since,
                                   always_with_commits || since != hudi::kEarliestTime, until));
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
  return TimeRange{std::move(past), count, std::move(end), since, std::move(next_since)};
}

Status TimeRange::CheckComplete(const Context& context, const sql::Predicate& filter) const {
  const auto is_earlier = [&](const hudi::Instant& instant) {
    return instant.is_completed_write() && instant.completion_time <= since;
  };
  if (past.history().writes.empty() || std::ranges::any_of(end.timeline.instants(), is_earlier)) {
    return Status::OK();
  }
  std::string first = past.history().writes[0].instant.time;
  for (const hudi::History::Write& write : past.history().writes)
    first = std::min(first, write.instant.time);
  std::string lost;
  const auto note = [&](const std::string& instant) {
    if (hudi::IsInstantTime(instant) && instant > since && instant < first &&
        end.timeline.IsCommitted(instant)) {
      lost = std::max(lost, instant);
    }
  };
  for (const hudi::History::Write& write : writes()) {
    for (const hudi::WriteStat& stat : write.commit.stats) note(stat.previous_commit);
  }
  ARROW_ASSIGN_OR_RAISE(const auto slices,
                        ListTable(context, past.After(past.history().writes.size()), filter));
  for (const FileSlice& slice : slices) {
    note(slice.instant);
    for (const DataFile& log : slice.logs) note(log.name.instant);
  }
  if (lost.empty()) return Status::OK();
  return MakeError(
      ErrorKind::kHistoryGone,
      Concat(context.storage->Describe(""), ": commit ", lost,
             " is in the range, but no longer in the timeline or its archive; choose a ",
             "later time, or start again from the latest snapshot"));
}

std::string NextSince(const Context& context, const Snapshot& snapshot) {
  if (HasCoarseTimes(context, snapshot.config)) return "";
  if (snapshot.cleaned != nullptr) {
    return !snapshot.config.records_completion_times() ? "" : snapshot.timeline.latest_time();
  }
  std::string time = hudi::kEarliestTime;
  for (const hudi::Instant& instant : snapshot.timeline.instants()) {
    if (instant.writes_data() || instant.action == hudi::Action::kRestore)
      time = std::max(time, instant.completion_time);
  }
  return time;
}

}  // namespace weir::scan
