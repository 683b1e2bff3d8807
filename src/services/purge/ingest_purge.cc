#include "index/remembered_deletes.h"
#include "services/purge/purge.h"
#include "state/ingest_checkpoint.h"
#include "write/table_write.h"

namespace weir::services {
namespace {

class NoInputRows : public input::RowSource {
 public:
  Result<std::optional<input::InputSplit>> NextSplit() override { return std::nullopt; }

 private:
  Status Prepare(const Context& /*context*/,
                 const input::InputExpectation& /*expectation*/) override {
    return Status::OK();
  }
};

// An ingest that is under way starts again from the new checkpoint, so the files that it has
// written for its own can be deleted too.
Status CommitWithoutKeys(const txn::TableLock& lock, const scan::Snapshot& snapshot,
                         state::Checkpoint checkpoint) {
  ++checkpoint.generation;
  if (index::HasOrderingInKey(snapshot.config)) checkpoint.changes.clear();
  ARROW_RETURN_NOT_OK(checkpoint.hashed_changes.Add(lock.context(), snapshot.config,
                                                    *snapshot.schema.data, checkpoint.changes,
                                                    checkpoint.generation));
  checkpoint.changes.clear();
  checkpoint.deleted_row.clear();
  NoInputRows rows;
  write::WriteRequest request{write::Operation::kUpsert, {}, &rows};
  request.state_change = {state::kCheckpointState, checkpoint.Serialize(),
                          [](const scan::Snapshot&) { return true; }};
  return write::WriteTable(lock.job(), request).status();
}

}  // namespace

Result<std::set<std::string>> PurgeLedgers(txn::Job& job, bool dry_run, ServiceResult& result) {
  const Context& context = job.context();
  std::set<std::string> savepoints;
  ARROW_ASSIGN_OR_RAISE(std::vector<FileEntry> files, job.storage().List(state::kLedgerFolder));
  if (files.empty()) return savepoints;
  std::shared_ptr<txn::TableLock> lock;
  if (!dry_run) ARROW_RETURN_NOT_OK(job.Lock().Value(&lock));
  ARROW_ASSIGN_OR_RAISE(const scan::Snapshot snapshot, job.Load());
  ARROW_ASSIGN_OR_RAISE(const state::Checkpoint latest,
                        state::Checkpoint::Load(context, snapshot.config, snapshot.timeline));
  ARROW_ASSIGN_OR_RAISE(
      const std::vector<state::Checkpoint> history,
      state::Checkpoint::LoadHistory(context, snapshot.config, snapshot.timeline));

  std::set<std::string> kept;
  for (const state::Checkpoint& checkpoint : history) kept.merge(checkpoint.FilesWithoutKeys());
  for (const hudi::Instant& savepoint : snapshot.timeline.Savepoints()) {
    const auto after =
        std::ranges::upper_bound(history, savepoint.time, {}, &state::Checkpoint::instant);
    if (after == history.begin()) continue;
    std::set<std::string> saved = std::prev(after)->FilesWithKeys();
    if (!saved.empty()) savepoints.insert(savepoint.time);
    kept.merge(saved);
  }
  // An ingest may have committed since the first listing.
  ARROW_ASSIGN_OR_RAISE(files, job.storage().List(state::kLedgerFolder));
  bool has_uncommitted = false;
  std::vector<std::string> paths;
  for (const FileEntry& file : files) {
    if (kept.contains(file.name)) continue;
    has_uncommitted |= state::GenerationOfLedgerFile(file.name) > latest.generation;
    paths.push_back(JoinPath(state::kLedgerFolder, file.name));
    result.bytes_deleted += file.size;
  }
  result.files_deleted += std::ssize(paths);
  if (dry_run || paths.empty()) return savepoints;
  if (has_uncommitted || !latest.FilesWithKeys().empty())
    ARROW_RETURN_NOT_OK(CommitWithoutKeys(*lock, snapshot, latest));
  ARROW_RETURN_NOT_OK(lock->CheckHeld());
  ARROW_RETURN_NOT_OK(job.storage().Delete(paths));
  return savepoints;
}

}  // namespace weir::services
