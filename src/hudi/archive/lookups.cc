#include "hudi/archive/lookups.h"

#include <nlohmann/json.hpp>
#include <ranges>
#include <set>

#include "hudi/archive/archive.h"
#include "hudi/timeline/clean_records.h"

namespace weir::hudi {
namespace {

// The commit before which the clean may have made the past unreadable. Empty if it deleted nothing.
std::string HorizonOfClean(const Instant& clean, const nlohmann::json& record) {
  if (Member(record, "totalFilesDeleted") == 0) return "";
  std::string earliest = EarliestKeptBy(record);
  if (!earliest.empty()) return earliest;
  const std::string last = TextMember(record, "lastCompletedCommitTimestamp");
  return last.empty() ? clean.time : last;
}

}  // namespace

Result<std::optional<Instant>> FirstArchivedCommitSince(const Context& context,
                                                        const TableConfig& config,
                                                        const std::string& time) {
  std::optional<Instant> first;
  ARROW_RETURN_NOT_OK(
      SearchArchive(context, config, {.since = time, .is_done = [&] { return first.has_value(); }},
                    [&](const Instant& instant) {
                      if (instant.writes_data() && instant.completion_time >= time &&
                          (!first || instant.time < first->time))
                        first = instant;
                      return nullptr;
                    }));
  return first;
}

Result<std::vector<Instant>> LastArchivedCommits(const Context& context, const TableConfig& config,
                                                 const Timeline& timeline, size_t count) {
  std::map<std::string, Instant> last;
  const ArchiveSearch search{.began_by = timeline.latest_time(),
                             .newest_first = true,
                             .is_done = [&] { return last.size() == count; }};
  ARROW_RETURN_NOT_OK(SearchArchive(context, config, search, [&](const Instant& instant) {
    if (instant.writes_data() && timeline.Find(instant.time) == nullptr &&
        timeline.IsCommitted(instant.time))
      last.emplace(instant.time, instant);
    if (last.size() > count) last.erase(last.begin());
    return nullptr;
  }));
  std::vector<Instant> commits;
  std::ranges::copy(last | std::views::values, std::back_inserter(commits));
  std::ranges::reverse(commits);
  return commits;
}

Result<std::vector<History::Write>> ReadLastArchivedCommits(const Context& context,
                                                            const TableConfig& config,
                                                            const Timeline& timeline,
                                                            size_t count) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<Instant> instants,
                        LastArchivedCommits(context, config, timeline, count));
  std::vector<History::Write> commits(instants.size());
  if (instants.empty()) return commits;
  size_t unread = instants.size();
  const ArchiveSearch search{.since = instants.back().time,
                             .began_by = instants.front().time,
                             .is_done = [&] { return unread == 0; }};
  ARROW_RETURN_NOT_OK(
      SearchArchive(context, config, search, [&](const Instant& instant) -> RecordVisitor {
        const auto wanted = std::ranges::find(instants, instant.time, &Instant::time);
        if (wanted == instants.end() || !instant.writes_data()) return nullptr;
        return [&, place = wanted - instants.begin()](const nlohmann::json& record) {
          if (commits[place].instant.time.empty()) --unread;
          commits[place] = {instants[place], CommitFromRecord(record)};
        };
      }));
  return commits;
}

// No clean reaches beyond its own start, so the search ends at the horizon that it has found.
Result<std::string> OldestReadableCommit(const Context& context, const TableConfig& config,
                                         const Timeline& timeline) {
  if (timeline.CountCommits() == 0) return "";
  std::string horizon = config.properties ? PropertyOr(*config.properties, kHistoryBeginsKey) : "";
  const auto note = [&](const Instant& clean) -> RecordVisitor {
    if (clean.action != Action::kClean || clean.time <= horizon) return nullptr;
    return [&horizon, clean](const nlohmann::json& record) {
      horizon = std::max(horizon, HorizonOfClean(clean, record));
    };
  };
  for (const Instant& instant : timeline.instants() | std::views::reverse) {
    const RecordVisitor use = note(instant);
    if (!use) continue;
    const Instant stored = instant.completed() ? instant : instant.Requested();
    ARROW_RETURN_NOT_OK(VisitRecordFile(context, InstantPath(stored, config.version), use));
  }
  std::string first = std::ranges::find_if(timeline.instants(), &Instant::is_completed_write)->time;
  const ArchiveSearch search{.newest_first = true, .is_done = [&] { return first <= horizon; }};
  if (first > horizon) {
    ARROW_RETURN_NOT_OK(SearchArchive(context, config, search, [&](const Instant& instant) {
      if (instant.writes_data()) first = std::min(first, instant.time);
      return note(instant);
    }));
  }
  return std::max(first, horizon);
}

Status ForEachAction(const Context& context, const TableConfig& config, const Timeline& timeline,
                     const std::string& since,
                     const std::function<void(const Instant&, const CommitMetadata&)>& visit) {
  std::set<std::pair<std::string, Action>> seen;
  const auto is_wanted = [&](const Instant& instant) {
    return (!instant.completed() || instant.completion_time > since) &&
           seen.emplace(instant.time, instant.action).second;
  };
  std::vector<Instant> commits;
  std::vector<Instant> others;
  for (const Instant& instant : timeline.instants()) {
    if (is_wanted(instant)) (instant.is_completed_write() ? commits : others).push_back(instant);
  }
  ARROW_RETURN_NOT_OK(ForEachCommit(context, commits, config.version, visit));
  for (const Instant& instant : others) visit(instant, {});
  if (since.empty()) return Status::OK();
  return ScanArchive(context, config, since, [&](const Instant& instant) -> RecordVisitor {
    if (timeline.Find(instant.time) != nullptr || !is_wanted(instant)) return nullptr;
    if (instant.writes_data()) {
      return [&visit, instant](const nlohmann::json& record) {
        visit(instant, CommitFromRecord(record));
      };
    }
    visit(instant, {});
    return nullptr;
  });
}

}  // namespace weir::hudi
