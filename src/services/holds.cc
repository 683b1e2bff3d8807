#include "services/holds.h"

#include "state/past_holds.h"

namespace weir::services {
namespace {

std::string DescribeUnfinished(const hudi::Instant& pending) {
  const std::string what = Concat("the unfinished ", pending.action, " ", pending.time, " holds ",
                                  pending.writes_data() ? "cleaning and archival" : "archival",
                                  " back; if it is no longer running, ");
  if (pending.action == hudi::Action::kCompaction) return what + CallTo("compact") + " finishes it";
  if (pending.action == hudi::Action::kClean) return what + CallTo("clean") + " finishes it";
  if (pending.action == hudi::Action::kClustering || pending.action == hudi::Action::kIndexing ||
      pending.action == hudi::Action::kReplaceCommit ||
      pending.action == hudi::Action::kLogCompaction)
    return what + "the next write of the engine that began it finishes it or rolls it back";
  const bool undoes =
      pending.action == hudi::Action::kRollback || pending.action == hudi::Action::kRestore;
  return what + (undoes ? "the next write finishes it" : "the next write rolls it back");
}

}  // namespace

Result<std::vector<UpkeepHold>> FindUpkeepHolds(const Context& context,
                                                const scan::Snapshot& snapshot,
                                                const ServicePolicy& policy) {
  std::vector<UpkeepHold> holds;
  for (const hudi::Instant& instant : snapshot.timeline.instants()) {
    if (!instant.completed()) {
      holds.push_back({"unfinished", instant.time, DescribeUnfinished(instant)});
    } else if (instant.action == hudi::Action::kSavepoint) {
      holds.push_back({"savepoint", instant.time,
                       Concat("the savepoint ", instant.time,
                              " keeps its files from being cleaned, and later commits from being ",
                              "archived; ", CallTo("savepoint drop"), " releases them")});
    }
  }
  ARROW_ASSIGN_OR_RAISE(const std::vector<state::PastHold> of_views,
                        state::LiveHolds(context, std::chrono::hours(policy.hours_held_for_views)));
  const std::vector<hudi::Instant> commits = snapshot.timeline.Commits();
  for (const state::PastHold& hold : of_views) {
    const auto unread =
        std::ranges::upper_bound(commits, hold.since, {}, &hudi::Instant::completion_time);
    if (unread == commits.end()) continue;
    holds.push_back({"view", unread->time,
                     Concat(hold.view.empty() ? "a view" : "the view " + hold.view,
                            " has yet to read the commit ", unread->time,
                            ", which holds cleaning back; ", CallTo("view refresh"),
                            " on the view releases them, and if the view is gone, the hold ends ",
                            policy.hours_held_for_views,
                            " hours after its last refresh (weir.cleaner.views.hours.retained)")});
  }
  std::ranges::stable_sort(holds, {}, &UpkeepHold::instant);
  return holds;
}

}  // namespace weir::services
