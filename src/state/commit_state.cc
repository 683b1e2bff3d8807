#include "state/commit_state.h"

#include <format>
#include <nlohmann/json.hpp>
#include <set>

#include "base/hash.h"
#include "hudi/archive/archive.h"
#include "hudi/record_seal.h"
#include "hudi/timeline/instant_time.h"
#include "state/timeline_digest.h"

namespace weir::state {
namespace {

using nlohmann::json;
using StateEntries = std::map<std::string, StateEntry>;

constexpr const char* kStateFolder = ".hoodie/weir/state/v1";
constexpr const char* kStoredBeforeFile = ".hoodie/weir/state/v1/stored_before";
constexpr uint32_t kStateShards = 64;

std::string ShardOfState(const std::string& name) {
  return std::format("{:02}.json", Crc32(name) % kStateShards);
}

struct StoredState {
  // The shards have the state of all commits that began before this. Empty if nothing is stored.
  std::string before;
  std::set<std::string> shards;  // At least these exist.

  static Result<StoredState> Load(Storage& storage) {
    StoredState stored;
    const Result<std::string> text = ReadWholeFile(storage, kStoredBeforeFile);
    if (Is(ErrorKind::kNotFound, text.status())) {
      ARROW_RETURN_NOT_OK(stored.ListShards(storage));
      if (!stored.shards.empty()) stored.before = hudi::kEarliestTime;
      return stored;
    }
    ARROW_RETURN_NOT_OK(text);
    if (hudi::IsInstantTime(*text)) return StoredState{*text};  // As the first release wrote it.
    if (!hudi::IsSealed(*text) || !hudi::VerifySeal(*text).ok())
      return Corrupt(storage.Describe(kStoredBeforeFile), " is damaged; delete it");
    return Guarded([&]() -> Result<StoredState> {
      const json record = json::parse(*text);
      return StoredState{record.at("before"), record.at("shards")};
    });
  }

  Status ListShards(Storage& storage) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<FileEntry> files, storage.List(kStateFolder));
    for (const FileEntry& file : files) {
      if (file.name.ends_with(".json")) shards.insert(file.name);
    }
    return Status::OK();
  }

  std::string Serialize() const {
    return hudi::SealJson(json{{"before", before}, {"shards", shards}}.dump());
  }

  // Where the search for unstored state starts. If nothing is stored, that may be because a file is
  // lost, so the active commits are still searched.
  std::string SearchFrom(const hudi::Timeline& timeline) const {
    return before.empty() ? std::string(timeline.archived_before()) : before;
  }
};

void KeepLater(StateEntries& entries, const std::string& name, StateEntry entry) {
  StateEntry& known = entries[name];
  if (std::tie(entry.completion_time, entry.instant) >
      std::tie(known.completion_time, known.instant)) {
    known = std::move(entry);
  }
}

void AddStateOf(const hudi::Instant& instant, const hudi::CommitMetadata& commit,
                StateEntries& entries) {
  for (const auto& [name, value] : commit.state) {
    KeepLater(entries, name, {value, instant.time, instant.completion_time});
  }
}

// The state of `commits`, and of those that Hudi, or a killed archival, has archived.
Result<StateEntries> ReadUnstoredState(const Context& context, const hudi::TableConfig& config,
                                       const hudi::Timeline& timeline,
                                       std::span<const hudi::Instant> commits,
                                       const std::string& stored_before) {
  StateEntries entries;
  ARROW_RETURN_NOT_OK(
      hudi::ForEachCommit(context, commits, config.version,
                          [&](const hudi::Instant& instant, const hudi::CommitMetadata& commit) {
                            AddStateOf(instant, commit, entries);
                          }));
  if (timeline.archived_before() <= stored_before) return entries;
  ARROW_RETURN_NOT_OK(hudi::ScanArchive(
      context, config, stored_before, [&](const hudi::Instant& instant) -> hudi::RecordVisitor {
        const bool counts = instant.writes_data() && instant.time >= stored_before &&
                            instant.time < timeline.archived_before() &&
                            timeline.Find(instant.time) == nullptr;
        if (!counts) return nullptr;
        return [&entries, instant](const json& record) {
          AddStateOf(instant, hudi::CommitFromRecord(record), entries);
        };
      }));
  return entries;
}

// Adds the shard's entries, or with a `name` only that one.
Status AddShard(const Context& context, const StoredState& stored, const std::string& shard,
                const std::string* name, StateEntries& entries) {
  const std::string path = JoinPath(kStateFolder, shard);
  Status status = hudi::VisitRecordFile(context, path, [&](const json& record) {
    for (const auto& [key, entry] : record.items()) {
      if (name == nullptr || key == *name)
        KeepLater(entries, key, {entry.at(0), entry.at(1), entry.at(2)});
    }
  });
  if (!Is(ErrorKind::kNotFound, status)) return status;
  if (!stored.shards.contains(shard)) return Status::OK();
  return Corrupt(context.storage->Describe(path), " is missing, and holds idempotency keys or ",
                 "checkpoints; restore it from a backup");
}

Status StoreState(const Context& context, StoredState stored, const StateEntries& entries) {
  std::map<std::string, StateEntries> shards;
  for (const auto& entry : entries) shards[ShardOfState(entry.first)].insert(entry);
  if (stored.shards.empty()) ARROW_RETURN_NOT_OK(stored.ListShards(*context.storage));
  for (auto& [shard, of_shard] : shards) {
    ARROW_RETURN_NOT_OK(AddShard(context, stored, shard, nullptr, of_shard));
    json content;
    for (const auto& [name, entry] : std::exchange(of_shard, {})) {
      content[name] = {entry.value, entry.instant, entry.completion_time};
    }
    ARROW_RETURN_NOT_OK(
        context.storage->Put(JoinPath(kStateFolder, shard), hudi::SealJson(content.dump())));
    stored.shards.insert(shard);
  }
  return context.storage->Put(kStoredBeforeFile, stored.Serialize());
}

}  // namespace

Status StartKeepingState(Storage& storage, const hudi::Timeline& timeline) {
  ARROW_ASSIGN_OR_RAISE(StoredState stored, StoredState::Load(storage));
  if (!stored.before.empty()) return Status::OK();
  stored.before = std::max<std::string>(stored.SearchFrom(timeline), hudi::kEarliestTime);
  return storage.PutIfAbsent(kStoredBeforeFile, stored.Serialize()).status();
}

Status CheckStoredState(const Context& context) {
  ARROW_ASSIGN_OR_RAISE(const StoredState stored, StoredState::Load(*context.storage));
  for (const std::string& shard : stored.shards) {
    StateEntries entries;
    ARROW_RETURN_NOT_OK(AddShard(context, stored, shard, nullptr, entries));
  }
  return Status::OK();
}

Result<std::optional<StateEntry>> FindState(const Context& context, const hudi::TableConfig& config,
                                            const hudi::Timeline& timeline,
                                            const std::string& name) {
  ARROW_ASSIGN_OR_RAISE(const StoredState stored, StoredState::Load(*context.storage));
  ARROW_ASSIGN_OR_RAISE(const std::vector<hudi::Instant> commits,
                        CommitsThatMayHaveState(context, timeline, name));
  ARROW_ASSIGN_OR_RAISE(StateEntries entries, ReadUnstoredState(context, config, timeline, commits,
                                                                stored.SearchFrom(timeline)));
  ARROW_RETURN_NOT_OK(AddShard(context, stored, ShardOfState(name), &name, entries));
  const auto found = entries.find(name);
  return found == entries.end() ? std::nullopt : std::optional(found->second);
}

Result<std::vector<StateEntry>> FindStateHistory(const Context& context,
                                                 const hudi::TableConfig& config,
                                                 const hudi::Timeline& timeline,
                                                 const std::string& name, size_t most_commits) {
  ARROW_ASSIGN_OR_RAISE(const StoredState stored, StoredState::Load(*context.storage));
  ARROW_ASSIGN_OR_RAISE(StateEntries archived,
                        ReadUnstoredState(context, config, timeline, {}, stored.before));
  ARROW_RETURN_NOT_OK(AddShard(context, stored, ShardOfState(name), &name, archived));
  std::vector<StateEntry> history;
  if (archived.contains(name)) history.push_back(archived[name]);
  std::vector<hudi::Instant> commits = timeline.Commits();
  commits.resize(std::min(commits.size(), most_commits));
  ARROW_RETURN_NOT_OK(hudi::ForEachCommit(
      context, commits, config.version,
      [&](const hudi::Instant& instant, const hudi::CommitMetadata& commit) {
        if (const auto found = commit.state.find(name); found != commit.state.end())
          history.push_back({found->second, instant.time, instant.completion_time});
      }));
  return history;
}

Result<std::function<Status()>> PrepareToArchiveState(const hudi::HeldLock& lock,
                                                      const Context& context,
                                                      const hudi::TableConfig& config,
                                                      const hudi::Timeline& timeline,
                                                      std::span<const hudi::Instant> commits,
                                                      const std::string& first_kept) {
  ARROW_ASSIGN_OR_RAISE(StoredState stored, StoredState::Load(*context.storage));
  ARROW_ASSIGN_OR_RAISE(StateEntries entries, ReadUnstoredState(context, config, timeline, commits,
                                                                stored.SearchFrom(timeline)));
  if (stored.before.empty() && entries.empty()) return std::function(Status::OK);
  stored.before = first_kept;
  return std::function<Status()>(
      [&lock, &context, stored = std::move(stored), entries = std::move(entries)] {
        ARROW_RETURN_NOT_OK(lock.CheckHeld());
        return StoreState(context, stored, entries);
      });
}

}  // namespace weir::state
