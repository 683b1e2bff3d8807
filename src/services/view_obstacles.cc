#include "services/view_obstacles.h"

#include <nlohmann/json.hpp>

#include "format/commit_state.h"
#include "format/past_holds.h"
#include "format/view_files.h"
#include "write/write_gate.h"

namespace weir {
namespace {

// Whether a row may have been changed or deleted after that time.
Result<bool> MayHaveLostRowsSince(const Context& context, const Snapshot& table,
                                  const std::string& since) {
  const std::vector<Instant> commits = table.timeline.Commits();
  if (commits.empty() || commits.front().completion_time > since) return true;
  for (const Instant& instant : table.timeline.instants()) {
    if (instant.completion_time <= since) continue;
    if (instant.action == "restore") return true;
    if (!instant.writes_data()) continue;
    ARROW_ASSIGN_OR_RAISE(const CommitMetadata commit,
                          ReadCommit(context, instant, table.config.version));
    if (!commit.is_service && commit.operation != "INSERT" &&
        !(commit.stats.empty() && commit.replaced.empty()))
      return true;
  }
  return false;
}

enum class HolderState : uint8_t { kGone, kBehind, kRefreshed };

// A hold moves before a rebuild commits, so only the view's own record says how far it has got.
Result<HolderState> StateOfHolder(const Job& view, const PastHold& hold) {
  ARROW_ASSIGN_OR_RAISE(const std::optional<Snapshot> snapshot, Snapshot::Load(view.context()));
  if (!snapshot || !IsView(snapshot->config)) return HolderState::kGone;
  ARROW_ASSIGN_OR_RAISE(
      const std::optional<StateEntry> entry,
      FindState(view.context(), snapshot->config, snapshot->timeline, kViewManifestState));
  if (!entry) return HolderState::kBehind;
  const nlohmann::json manifest = nlohmann::json::parse(entry->value);
  if (!hold.holder.starts_with(manifest.at("id").get<std::string>())) return HolderState::kGone;
  for (const nlohmann::json& position : manifest.at("positions")) {
    if (position.at(0) == hold.since) return HolderState::kRefreshed;
  }
  return HolderState::kBehind;
}

}  // namespace

Result<bool> MayHaveOldState(const Job& job, const Snapshot& view) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<FileEntry> files, job.storage().List(kViewStateFolder));
  std::set<std::optional<int64_t>> generations;
  for (const FileEntry& file : files) generations.insert(GenerationOfStateFile(file.name));
  if (generations.size() != 1) return !generations.empty();
  for (std::vector<Instant> commits = view.timeline.Commits(); !commits.empty();
       commits.pop_back()) {
    ARROW_ASSIGN_OR_RAISE(const CommitMetadata commit,
                          ReadCommit(job.context(), commits.back(), view.config.version));
    if (!commit.is_service) return commit.operation == "UPSERT";
  }
  return true;
}

Result<std::vector<std::string>> FindViewObstacles(
    const Job& job, const Snapshot& table, const JobOpener& open,
    const std::function<Result<bool>(Job&)>& is_purged) {
  const auto is_clear = [&](const PastHold& hold) -> Result<bool> {
    ARROW_ASSIGN_OR_RAISE(Job view, open(hold.view));
    ARROW_ASSIGN_OR_RAISE(const HolderState state, StateOfHolder(view, hold));
    if (state != HolderState::kRefreshed) return state == HolderState::kGone;
    ARROW_ASSIGN_OR_RAISE(const bool is_behind,
                          MayHaveLostRowsSince(job.context(), table, hold.since));
    return is_behind ? false : is_purged(view);
  };
  ARROW_ASSIGN_OR_RAISE(const std::vector<PastHold> holds, ListHolds(job.context()));
  std::vector<std::string> obstacles;
  for (const PastHold& hold : holds) {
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
            ? Concat("the view at ", hold.view, " may hold deleted rows; run `weir view ",
                     "refresh --rebuild always` and `weir purge` on it, and then purge ",
                     "this table again")
            : "a view may hold deleted rows, and cannot be read: " + clear.status().message();
    obstacles.push_back(Concat(cause, ". If this table is only a copy of the view's, delete ",
                               job.storage().Describe(hold.path())));
  }
  return obstacles;
}

}  // namespace weir
