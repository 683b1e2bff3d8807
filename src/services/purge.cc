#include "services/purge.h"

#include "format/commit_metadata.h"
#include "format/view_files.h"
#include "services/cleaning.h"
#include "services/compaction.h"
#include "services/retention.h"
#include "services/service_parts.h"
#include "write/heartbeat.h"
#include "write/recovery.h"
#include "write/write_gate.h"
#include "write/written_files.h"

namespace weir {
namespace {

constexpr const char* kAfterAllInstants = "A";  // It sorts after any digits.

// A refresh adds runs that cancel a deleted value. Only a rebuild is sure to leave it in no file.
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

// What a real purge has left, or a dry run expects to be left, of all that began by `start`.
Result<std::vector<std::string>> FindObstacles(const Job& job, const Snapshot& snapshot,
                                               const Garbage& garbage, const std::string& start,
                                               bool dry_run) {
  std::vector<std::string> obstacles;
  obstacles.reserve(garbage.savepoints_in_the_way.size());
  for (const std::string& savepoint : garbage.savepoints_in_the_way) {
    obstacles.push_back(
        Concat("the savepoint ", savepoint, " keeps older files; drop it, and purge again"));
  }
  ARROW_ASSIGN_OR_RAISE(const Heartbeats heartbeats, Heartbeats::Load(job));
  // A service that began later may have taken groups with logs from our compaction.
  bool has_old_logs = false;
  const auto look_for_old_logs = [&](const FileSlice& slice) {
    has_old_logs |= std::ranges::any_of(slice.logs, [&](const DataFile& log) {
      const Instant* write = snapshot.timeline.FindWrite(log.name.Writer(snapshot.config.version));
      return (write != nullptr ? write->completion_time : log.name.instant) <= start;
    });
  };
  if (!dry_run) ARROW_RETURN_NOT_OK(ForEachSlice(job.context(), snapshot, look_for_old_logs));
  const size_t before = obstacles.size();
  for (const Instant& instant : snapshot.timeline.instants()) {
    if (!instant.is_pending_write() || (instant.time > start && !has_old_logs)) continue;
    const bool is_left = IsLeftToSpark(job, snapshot, heartbeats, instant);
    if (dry_run && !heartbeats.IsAlive(instant.time) && !is_left) continue;
    obstacles.push_back(
        Concat("the unfinished ", instant.action, " ", instant.time,
               " may hold older rows; purge again once it has ended or been rolled back"));
  }
  if (has_old_logs && obstacles.size() == before) {
    obstacles.emplace_back("another service kept some logs from being compacted; purge again");
  }
  ARROW_ASSIGN_OR_RAISE(const bool has_old_state,
                        IsView(snapshot.config) ? MayHaveOldState(job, snapshot) : false);
  if (has_old_state) {
    obstacles.emplace_back(
        "the view's state may hold values of deleted rows; run `weir view refresh --rebuild "
        "always`, and purge again");
  }
  return obstacles;
}

// What the compaction would supersede.
Status CountSlicesWithLogs(const Job& job, const Snapshot& snapshot, ServiceResult& result,
                           Garbage& garbage) {
  return ForEachSlice(job.context(), snapshot, [&](const FileSlice& slice) {
    if (slice.logs.empty()) return;
    result.files_deleted += std::ssize(slice.logs) + (slice.base ? 1 : 0);
    result.bytes_deleted += slice.bytes();
    for (const Instant& savepoint : snapshot.timeline.Savepoints()) {
      if (savepoint.time >= slice.instant) garbage.savepoints_in_the_way.insert(savepoint.time);
    }
  });
}

// A metadata table that was built from a listing may have them, and only a clean tells it.
void LeaveOrphansToClean(const TableConfig& config, Garbage& garbage) {
  std::erase_if(garbage.orphans, [&](const std::string& path) {
    if (config.names_logs_by_slice() && IsLogPath(path)) return false;  // It may be emptied.
    garbage.files[std::string(FolderOf(path))].emplace_back(NameOf(path));
    ++garbage.count;
    return true;
  });
}

}  // namespace

Result<ServiceResult> Purge(Job& job, bool dry_run) {
  ARROW_ASSIGN_OR_RAISE(Snapshot snapshot, job.Load());
  const std::string start = snapshot.timeline.latest_time();
  ARROW_ASSIGN_OR_RAISE(ServiceResult result, Compact(job, dry_run));
  result.service = "purge";
  std::shared_ptr<StorageLock> lock;
  if (!dry_run) {
    ARROW_ASSIGN_OR_RAISE(lock, job.Lock());
    ARROW_ASSIGN_OR_RAISE(snapshot, LoadForCleaning(job, result));
  }
  ARROW_ASSIGN_OR_RAISE(Garbage garbage,
                        Garbage::Find(job.context(), snapshot, kAfterAllInstants, std::nullopt));
  if (snapshot.config.has_metadata_table) LeaveOrphansToClean(snapshot.config, garbage);
  result.files_deleted += std::ssize(garbage.orphans);
  result.bytes_deleted += garbage.orphan_bytes;
  if (dry_run) {
    result.files_deleted += garbage.count;
    result.bytes_deleted += garbage.bytes;
    ARROW_RETURN_NOT_OK(CountSlicesWithLogs(job, snapshot, result, garbage));
  } else {
    ARROW_RETURN_NOT_OK(job.CheckLock());
    ARROW_RETURN_NOT_OK(DeleteUncommitted(job.storage(), snapshot.config, garbage.orphans));
  }
  if (!dry_run && garbage.count > 0) {
    const Instant* latest = EarliestRetained(snapshot.timeline, {.commits = 1}, TimePoint());
    ARROW_RETURN_NOT_OK(DeleteGarbage(job, snapshot, latest != nullptr ? *latest : Instant(),
                                      "KEEP_LATEST_FILE_VERSIONS", garbage, result));
  }
  ARROW_ASSIGN_OR_RAISE(result.obstacles, FindObstacles(job, snapshot, garbage, start, dry_run));
  return result;
}

}  // namespace weir
