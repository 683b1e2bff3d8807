#include "state/timeline_digest.h"

#include <nlohmann/json.hpp>

#include "state/coverage.h"
#include "state/sealed_file.h"

namespace weir::state {
namespace {

using nlohmann::json;

// Every command needs the first, and only some writes the second.
constexpr const char* kReplacedDigest = ".hoodie/weir/digest/v1/replaced.json";
constexpr const char* kStateDigest = ".hoodie/weir/digest/v1/state.json";

bool IsLongTimeline(const hudi::Timeline& timeline) {
  constexpr size_t kMostCommitsWithoutDigest = 64;
  return timeline.CountCommits() > kMostCommitsWithoutDigest;
}

// The groups, by the instant of the commit that replaced them, which may have replaced none.
using ReplacedGroups = std::map<std::string, std::vector<hudi::FileGroupId>>;

// Each commit has an entry of its own, which stays true whatever happens to the timeline. Sets
// `is_stored` to whether the digest had all.
Result<ReplacedGroups> ReadReplacedGroups(const Context& context, int table_version,
                                          const hudi::Timeline& timeline, bool& is_stored) {
  std::vector<hudi::Instant> unread;
  std::ranges::copy_if(timeline.instants(), std::back_inserter(unread), [](const auto& instant) {
    return instant.completed() && instant.action == hudi::Action::kReplaceCommit;
  });
  ReplacedGroups found;
  if (unread.size() > 1 && IsLongTimeline(timeline)) {
    const Status status = VisitSealedFile(context, kReplacedDigest, [&](const json& digest) {
      const json& commits = digest.at("commits");
      for (const hudi::Instant& instant : unread) {
        const auto entry = commits.find(instant.time);
        if (entry == commits.end()) continue;
        std::vector<hudi::FileGroupId>& groups = found[instant.time];
        for (const auto& [partition, ids] : entry->items()) {
          for (const json& id : ids) groups.push_back({partition, id.get<std::string>()});
        }
      }
    });
    if (!IsMissingOrDamaged(status)) ARROW_RETURN_NOT_OK(status);
    if (!status.ok()) found.clear();
  }
  std::erase_if(unread, [&](const hudi::Instant& instant) { return found.contains(instant.time); });
  is_stored = unread.empty();
  ARROW_RETURN_NOT_OK(
      hudi::ForEachCommit(context, unread, table_version,
                          [&](const hudi::Instant& instant, hudi::CommitMetadata commit) {
                            found[instant.time] = std::move(commit.replaced);
                          }));
  return found;
}

Status StoreReplacedGroups(const Context& context, int table_version,
                           const hudi::Timeline& timeline) {
  bool is_stored = false;
  ARROW_ASSIGN_OR_RAISE(const ReplacedGroups replaced,
                        ReadReplacedGroups(context, table_version, timeline, is_stored));
  if (is_stored || replaced.size() < 2) return Status::OK();
  json commits;
  for (const auto& [instant, groups] : replaced) {
    json& entry = commits[instant] = json::object();
    for (const hudi::FileGroupId& group : groups) entry[group.partition].push_back(group.file_id);
  }
  return context.storage->Put(kReplacedDigest,
                              hudi::SealJson(json{{"commits", std::move(commits)}}.dump()));
}

// For each name of state, the last of the covered commits that has set it.
struct StateSetters {
  Coverage covered;
  std::map<std::string, std::string> last;

  // It covers nothing if none is stored, or if a commit that it names may have been undone.
  static Result<StateSetters> Load(const Context& context, const hudi::Timeline& timeline) {
    StateSetters stored;
    const Status status = VisitSealedFile(context, kStateDigest, [&](const json& digest) {
      stored = {{digest.at("through"), digest.at("pending")}, digest.at("last")};
    });
    if (!IsMissingOrDamaged(status)) ARROW_RETURN_NOT_OK(status);
    const bool is_restored = std::ranges::any_of(timeline.instants(), [&](const auto& instant) {
      return instant.action == hudi::Action::kRestore &&
             (instant.time > stored.covered.through || !instant.completed());
    });
    const bool is_undone = std::ranges::any_of(
        stored.last, [&](const auto& setter) { return !timeline.IsCommitted(setter.second); });
    if (is_restored || is_undone) return StateSetters();
    // What an archived commit has set outranks all that completed before it, and is kept elsewhere.
    std::erase_if(stored.last,
                  [&](const auto& setter) { return timeline.FindWrite(setter.second) == nullptr; });
    return stored;
  }

  void Add(const hudi::Timeline& timeline, const hudi::Instant& instant, const std::string& name) {
    std::string& setter = last[name];
    const hudi::Instant* known = timeline.FindWrite(setter);
    if (known == nullptr || std::tie(known->completion_time, known->time) <
                                std::tie(instant.completion_time, instant.time))
      setter = instant.time;
  }
};

Status StoreStateSetters(const Context& context, int table_version,
                         const hudi::Timeline& timeline) {
  ARROW_ASSIGN_OR_RAISE(StateSetters setters, StateSetters::Load(context, timeline));
  ARROW_RETURN_NOT_OK(
      hudi::ForEachCommit(context, setters.covered.MissingOf(timeline), table_version,
                          [&](const hudi::Instant& instant, const hudi::CommitMetadata& commit) {
                            for (const auto& [name, value] : commit.state)
                              setters.Add(timeline, instant, name);
                          }));
  const Coverage covered = Coverage::Of(timeline);
  const json digest = {
      {"through", covered.through}, {"pending", covered.pending}, {"last", setters.last}};
  return context.storage->Put(kStateDigest, hudi::SealJson(digest.dump()));
}

}  // namespace

Status ForEachReplacedGroup(
    const Context& context, int table_version, const hudi::Timeline& timeline,
    const std::function<void(const std::string& instant, hudi::FileGroupId)>& visit) {
  bool is_stored = false;
  ARROW_ASSIGN_OR_RAISE(ReplacedGroups replaced,
                        ReadReplacedGroups(context, table_version, timeline, is_stored));
  for (auto& [instant, groups] : replaced) {
    for (hudi::FileGroupId& group : groups) visit(instant, std::move(group));
  }
  return Status::OK();
}

Result<std::vector<hudi::Instant>> CommitsThatMayHaveState(const Context& context,
                                                           const hudi::Timeline& timeline,
                                                           const std::string& name) {
  if (!IsLongTimeline(timeline)) return timeline.Commits();
  ARROW_ASSIGN_OR_RAISE(const StateSetters setters, StateSetters::Load(context, timeline));
  std::vector<hudi::Instant> commits = setters.covered.MissingOf(timeline);
  if (const auto setter = setters.last.find(name); setter != setters.last.end())
    commits.push_back(*timeline.FindWrite(setter->second));
  return commits;
}

Status StoreDigest(const Context& context, int table_version, const hudi::Timeline& timeline) {
  if (!IsLongTimeline(timeline)) return Status::OK();
  return context.SideBySide({[&] { return StoreReplacedGroups(context, table_version, timeline); },
                             [&] { return StoreStateSetters(context, table_version, timeline); }});
}

}  // namespace weir::state
