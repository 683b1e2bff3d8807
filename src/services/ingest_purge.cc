#include "services/ingest_purge.h"

#include "services/ingest_checkpoint.h"
#include "write/remembered_deletes.h"
#include "write/table_write.h"

namespace weir {
namespace {

class NoInputRows : public RowSource {
 public:
  Result<std::optional<InputSplit>> NextSplit() override { return std::nullopt; }

 private:
  Status Prepare(const Context& /*context*/, const InputExpectation& /*expectation*/) override {
    return Status::OK();
  }
};

// It needs the lock. An ingest that is under way starts again from the new checkpoint, so the files
// that it has written for its own can be deleted too.
Status CommitWithoutKeys(Job& job, const Snapshot& snapshot, Checkpoint checkpoint) {
  ++checkpoint.generation;
  if (HasOrderingInKey(snapshot.config)) checkpoint.changes.clear();
  ARROW_RETURN_NOT_OK(checkpoint.hashed_changes.Add(job.context(), snapshot, checkpoint.changes,
                                                    checkpoint.generation));
  checkpoint.changes.clear();
  checkpoint.deleted_row.clear();
  NoInputRows rows;
  WriteRequest request{Operation::kUpsert, {}, &rows};
  request.state_change = {kCheckpointState, checkpoint.Serialize(),
                          [](const Snapshot&) { return true; }};
  return WriteTable(job, request).status();
}

}  // namespace

Result<std::set<std::string>> PurgeLedgers(Job& job, bool dry_run, ServiceResult& result) {
  const Context& context = job.context();
  std::set<std::string> savepoints;
  ARROW_ASSIGN_OR_RAISE(std::vector<FileEntry> files, job.storage().List(kLedgerFolder));
  if (files.empty()) return savepoints;
  std::shared_ptr<StorageLock> lock;
  if (!dry_run) ARROW_RETURN_NOT_OK(job.Lock().Value(&lock));
  ARROW_ASSIGN_OR_RAISE(const Snapshot snapshot, job.Load());
  ARROW_ASSIGN_OR_RAISE(const Checkpoint latest, Checkpoint::Load(context, snapshot));
  ARROW_ASSIGN_OR_RAISE(const std::vector<Checkpoint> history,
                        Checkpoint::LoadHistory(context, snapshot));

  std::set<std::string> kept;
  for (const Checkpoint& checkpoint : history) kept.merge(checkpoint.FilesWithoutKeys());
  for (const Instant& savepoint : snapshot.timeline.Savepoints()) {
    const auto after = std::ranges::upper_bound(history, savepoint.time, {}, &Checkpoint::instant);
    if (after == history.begin()) continue;
    std::set<std::string> saved = std::prev(after)->FilesWithKeys();
    if (!saved.empty()) savepoints.insert(savepoint.time);
    kept.merge(saved);
  }
  // An ingest may have committed since the first listing.
  ARROW_ASSIGN_OR_RAISE(files, job.storage().List(kLedgerFolder));
  bool has_uncommitted = false;
  std::vector<std::string> paths;
  for (const FileEntry& file : files) {
    if (kept.contains(file.name)) continue;
    has_uncommitted |= GenerationOfLedgerFile(file.name) > latest.generation;
    paths.push_back(JoinPath(kLedgerFolder, file.name));
    result.bytes_deleted += file.size;
  }
  result.files_deleted += std::ssize(paths);
  if (dry_run || paths.empty()) return savepoints;
  if (has_uncommitted || !latest.FilesWithKeys().empty())
    ARROW_RETURN_NOT_OK(CommitWithoutKeys(job, snapshot, latest));
  ARROW_RETURN_NOT_OK(job.CheckLock());
  ARROW_RETURN_NOT_OK(job.storage().Delete(paths));
  return savepoints;
}

}  // namespace weir
