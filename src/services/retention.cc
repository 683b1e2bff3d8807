#include "services/retention.h"

#include <ranges>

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

}  // namespace

// By completion, so that the files which a slow commit supersedes last as long as any.
const hudi::Instant* EarliestRetained(const hudi::Timeline& timeline, const Retention& retention,
                                      TimePoint now) {
  const std::vector<hudi::Instant> commits = timeline.Commits();
  int64_t expired = std::ssize(commits) - retention.commits;
  if (retention.age) {
    const std::string cutoff = hudi::FormatInstantTime(now - *retention.age, timeline.zone());
    expired = std::ranges::lower_bound(commits, cutoff, {}, &hudi::Instant::completion_time) -
              commits.begin();
    if (expired == 0) return nullptr;
    expired = std::min(expired, std::ssize(commits) - 1);
  }
  if (!retention.held_since.empty()) {
    expired = std::min(expired, std::ranges::upper_bound(commits, retention.held_since, {},
                                                         &hudi::Instant::completion_time) -
                                    commits.begin());
  }
  if (expired < 0) return nullptr;
  const std::string first =
      std::ranges::min(commits | std::views::drop(expired), {}, &hudi::Instant::time).time;
  const hudi::Instant* earliest = nullptr;
  for (const hudi::Instant& instant : timeline.instants()) {
    if (instant.time > first || instant.is_pending_write()) break;
    if (instant.writes_data()) earliest = &instant;
  }
  return earliest;
}

Result<Retention> WithHolds(const txn::Job& job, Retention retention) {
  const std::chrono::hours life(job.options().services.hours_held_for_views);
  ARROW_ASSIGN_OR_RAISE(retention.held_since, state::EarliestHold(job.context(), life));
  return retention;
}

Result<Uncleaned> Uncleaned::Find(const Context& context, const hudi::TableConfig& config,
                                  const hudi::Timeline& timeline, const std::string& end) {
  ARROW_ASSIGN_OR_RAISE(const std::string begin, CleanedBefore(context, config, timeline));
  std::vector<hudi::Instant> commits = timeline.Commits();
  std::erase_if(commits, [&](const hudi::Instant& commit) {
    return commit.time < begin || commit.time >= end;
  });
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
