#include <nlohmann/json.hpp>

#include "services/purge/purge.h"
#include "state/commit_state.h"
#include "state/past_holds.h"
#include "state/view_files.h"
#include "txn/refusals.h"

namespace weir::services {
namespace {

// Whether a row may have been changed or deleted after that time.
Result<bool> MayHaveLostRowsSince(const Context& context, const scan::Snapshot& table,
                                  const std::string& since) {
  const std::vector<hudi::Instant> commits = table.timeline.Commits();
  if (commits.empty() || commits.front().completion_time > since) return true;
  for (const hudi::Instant& instant : table.timeline.instants()) {
    if (instant.completion_time <= since) continue;
    if (instant.action == hudi::Action::kRestore) return true;
    if (!instant.writes_data()) continue;
    ARROW_ASSIGN_OR_RAISE(const hudi::CommitMetadata commit,
                          hudi::ReadCommit(context, instant, table.config.version));
    if (!commit.is_service && commit.operation != "INSERT" &&
        !(commit.stats.empty() && commit.replaced.empty()))
      return true;
  }
  return false;
}

enum class HolderState : uint8_t { kGone, kBehind, kRefreshed };

// A hold moves before a rebuild commits, so only the view's own record says how far it has got.
Result<HolderState> StateOfHolder(const txn::Job& view, const state::PastHold& hold) {
  ARROW_ASSIGN_OR_RAISE(const std::optional<scan::Snapshot> snapshot,
                        scan::Snapshot::Load(view.context()));
  if (!snapshot || !txn::IsView(snapshot->config)) return HolderState::kGone;
  ARROW_ASSIGN_OR_RAISE(const std::optional<state::StateEntry> entry,
                        state::FindState(view.context(), snapshot->config, snapshot->timeline,
                                         state::kViewManifestState));
  if (!entry) return HolderState::kBehind;
  const nlohmann::json manifest = nlohmann::json::parse(entry->value);
  if (!hold.holder.starts_with(manifest.at("id").get<std::string>())) return HolderState::kGone;
  for (const nlohmann::json& position : manifest.at("positions")) {
    if (position.at(0) == hold.since) return HolderState::kRefreshed;
  }
  return HolderState::kBehind;
}

}  // namespace

Result<bool> MayHaveOldState(const txn::Job& job, const scan::Snapshot& view) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<FileEntry> files,
                        job.storage().List(state::kViewStateFolder));
  std::set<std::optional<int64_t>> generations;
  for (const FileEntry& file : files) generations.insert(state::GenerationOfStateFile(file.name));
  if (generations.size() != 1) return !generations.empty();
  for (std::vector<hudi::Instant> commits = view.timeline.Commits(); !commits.empty();
       commits.pop_back()) {
    ARROW_ASSIGN_OR_RAISE(const hudi::CommitMetadata commit,
                          hudi::ReadCommit(job.context(), commits.back(), view.config.version));
    if (!commit.is_service) return commit.operation == "UPSERT";
  }
  return true;
}

Result<std::vector<std::string>> FindViewObstacles(
    const txn::Job& job, const scan::Snapshot& table, const JobOpener& open,
    const std::function<Result<bool>(txn::Job&)>& is_purged) {
  const auto is_clear = [&](const state::PastHold& hold) -> Result<bool> {
    ARROW_ASSIGN_OR_RAISE(txn::Job view, open(hold.view));
    ARROW_ASSIGN_OR_RAISE(const HolderState state, StateOfHolder(view, hold));
    if (state != HolderState::kRefreshed) return state == HolderState::kGone;
    ARROW_ASSIGN_OR_RAISE(const bool is_behind,
                          MayHaveLostRowsSince(job.context(), table, hold.since));
    return is_behind ? false : is_purged(view);
  };
  ARROW_ASSIGN_OR_RAISE(const std::vector<state::PastHold> holds, state::ListHolds(job.context()));
  std::vector<std::string> obstacles;
  for (const state::PastHold& hold : holds) {
    if (hold.view.empty()) {
      obstacles.push_back(
          Concat("a view that has not said where it is may hold deleted rows; refresh the table's ",
                 "views, or if that one is gone, delete ", job.storage().Describe(hold.path())));
      continue;
    }
    const Result<bool> clear = Guarded([&] { return is_clear(hold); });
    if (clear.ValueOr(false)) continue;
    // A server must not show the path of a view that it may not open.
    const std::string cause =
        clear.ok()
            ? Concat("the view at ", hold.view, " may hold deleted rows; run ",
                     CallTo("view refresh"), " with ", Option("rebuild", "always"), " and ",
                     CallTo("purge"), " on it, and then purge ", "this table again")
            : "a view may hold deleted rows, and cannot be read: " + clear.status().message();
    obstacles.push_back(Concat(cause,
                               ". If the view does not read this table, but another that this one "
                               "was copied from, delete ",
                               job.storage().Describe(hold.path())));
  }
  return obstacles;
}

}  // namespace weir::services
