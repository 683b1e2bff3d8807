#include "services/retention.h"

#include <ranges>

#include "hudi/archive/lookups.h"
#include "hudi/timeline/clean_records.h"
#include "hudi/timeline/instant_time.h"
#include "state/past_holds.h"

namespace weir::services {
namespace {

// Cleans have seen to the commits that began before this. May be empty.
Result<std::string> CleanedBefore(const Context& context, const hudi::TableConfig& config,
                                  const hudi::Timeline& timeline) {
  for (const hudi::Instant& clean : timeline.instants() | std::views::reverse) {
    if (clean.action != hudi::Action::kClean || !clean.completed()) continue;
    const Result<hudi::CleanPlan> plan = hudi::ReadCleanPlan(context, clean, config.version);
    if (Is(ErrorKind::kNotFound, plan.status())) break;  // It is being archived.
    ARROW_RETURN_NOT_OK(plan);
    if (plan->is_partial) continue;
    std::string before = plan->earliest_retained.time;
    const std::vector<hudi::Instant> savepoints = timeline.Savepoints();
    for (const std::string& saved : plan->savepoints) {
      if (std::ranges::count(savepoints, saved, &hudi::Instant::time) == 0)
        before = std::min(before, saved);
    }
    return before;
  }
  return "";
}

// The commits that completed at this time or later are young enough to be kept.
std::string CutoffByAge(const Retention& retention, std::chrono::seconds age, TimePoint now,
                        const TimeZone& zone) {
  return std::max(hudi::FormatInstantTime(now - age, zone), retention.outgrown_before);
}

// The least number of commits that are kept, whatever their age.
int64_t LeastCommits(const Retention& retention) {
  return retention.age && !retention.past_bytes ? 1 : retention.commits;
}

}  // namespace

// By completion, so that the files which a slow commit supersedes last as long as any.
const hudi::Instant* EarliestRetained(const hudi::Timeline& timeline, const Retention& retention,
                                      TimePoint now) {
  const std::vector<const hudi::Instant*> commits = timeline.CommitsInPlace();
  int64_t expired = std::ssize(commits) - LeastCommits(retention);
  if (retention.age) {
    const std::string cutoff = CutoffByAge(retention, *retention.age, now, timeline.zone());
    expired = std::min(
        expired, std::ranges::lower_bound(commits, cutoff, {}, &hudi::Instant::completion_time) -
                     commits.begin());
  }
  if (!retention.held_since.empty()) {
    expired = std::min(expired, std::ranges::upper_bound(commits, retention.held_since, {},
                                                         &hudi::Instant::completion_time) -
                                    commits.begin());
  }
  if (expired < 0) return nullptr;
  const std::string first =
      std::ranges::min(commits | std::views::drop(expired), {}, &hudi::Instant::time)->time;
  const hudi::Instant* earliest = nullptr;
  for (const hudi::Instant& instant : timeline.instants()) {
    if (instant.time > first || instant.is_pending_write()) break;
    if (instant.writes_data()) earliest = &instant;
  }
  return earliest;
}

Result<std::optional<hudi::Instant>> FindEarliestRetained(const Context& context,
                                                          const hudi::TableConfig& config,
                                                          const hudi::Timeline& timeline,
                                                          const Retention& retention) {
  const TimePoint now = context.clock->Now();
  std::vector<std::string> times;  // From each on, all that completed is retained.
  if (retention.age) times.push_back(CutoffByAge(retention, *retention.age, now, timeline.zone()));
  if (!retention.held_since.empty()) times.push_back(retention.held_since + "0");  // Just after.
  if (const int64_t lacking =
          LeastCommits(retention) - static_cast<int64_t>(timeline.CountCommits());
      lacking > 0) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<hudi::Instant> last,
                          hudi::LastArchivedCommits(context, config, timeline, lacking));
    if (std::ssize(last) < lacking) return std::nullopt;
    for (const hudi::Instant& commit : last) times.push_back(commit.completion_time);
    for (const hudi::Instant* commit : timeline.CommitsInPlace())
      times.push_back(commit->completion_time);
  }
  std::optional<hudi::Instant> archived;
  if (!times.empty()) {
    ARROW_ASSIGN_OR_RAISE(archived,
                          hudi::FirstArchivedCommitSince(context, config, std::ranges::min(times)));
  }
  if (archived && archived->time < timeline.archived_before()) return archived;
  const hudi::Instant* active = EarliestRetained(timeline, retention, now);
  if (active == nullptr) return std::nullopt;
  // Hudi can archive past a savepoint.
  return archived && archived->time < active->time ? archived : *active;
}

// A count of commits could be judged only from the archive, and is seldom large. Spark's jobs may
// rely on a retention that has been set, and Hudi reads changes from the active timeline.
bool ArchivesRetainedCommits(const ServicePolicy& policy, const hudi::TableConfig& config) {
  return policy.has_retention() ? config.has_only_weir() && policy.retention().age
                                : config.created_by_weir;
}

Retention ActiveRetention(const ServicePolicy& policy, const hudi::TableConfig& config) {
  if (!policy.has_retention()) return {};
  return ArchivesRetainedCommits(policy, config) ? Retention{.commits = 1} : policy.retention();
}

Result<Retention> WithHolds(const txn::Job& job, Retention retention) {
  const std::chrono::hours life(job.options().services.hours_held_for_views);
  ARROW_ASSIGN_OR_RAISE(retention.held_since, state::EarliestHold(job.context(), life));
  return retention;
}

Result<Uncleaned> Uncleaned::Find(const Context& context, const hudi::TableConfig& config,
                                  const hudi::Timeline& timeline, const std::string& end) {
  ARROW_ASSIGN_OR_RAISE(const std::string begin, CleanedBefore(context, config, timeline));
  std::vector<hudi::Instant> commits;
  for (const hudi::Instant* commit : timeline.CommitsInPlace()) {
    if (commit->time >= begin && commit->time < end) commits.push_back(*commit);
  }
  Uncleaned found;
  const auto add = [&](const hudi::Instant& instant, const hudi::FileGroupId& group) {
    found.partitions.insert(group.partition);
    if (found.first.empty() || instant.time < found.first) found.first = instant.time;
  };
  ARROW_RETURN_NOT_OK(
      hudi::ForEachCommit(context, commits, config.version,
                          [&](const hudi::Instant& instant, const hudi::CommitMetadata& commit) {
                            for (const hudi::FileGroupId& group : commit.replaced)
                              add(instant, group);
                            for (const hudi::WriteStat& stat : commit.stats) {
                              if (!stat.is_log() && (commit.is_service || !stat.starts_group()))
                                add(instant, stat.group);
                            }
                          }));
  return found;
}

}  // namespace weir::services
