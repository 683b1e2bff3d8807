#pragma once

#include "base/background.h"
#include "hudi/timeline/commit_metadata.h"
#include "txn/conflict_check.h"
#include "txn/heartbeat.h"
#include "txn/instant_writer.h"
#include "txn/table_lock.h"

namespace weir::txn {

// One instant that writes data, from requested to completed: a write, an overwrite, a compaction or
// a clustering. If it is destroyed without having committed, it removes its files and then itself,
// except that a compaction's plan stays, since writers may have built on it. The job and the
// snapshot must outlive it.
class Transaction : public InstantWriter {
 public:
  // `snapshot` is the one that the action was planned on.
  Transaction(Job& job, const scan::Snapshot& snapshot, Footprint footprint)
      : InstantWriter(job, snapshot),
        conflicts_(job.context(), snapshot, std::move(footprint), job.must_be_next()) {}
  ~Transaction() override;

  Status Begin(hudi::Action action, std::string_view plan = "");
  // Takes over a compaction that nobody is running.
  Status Resume(const TableLock& lock, const hudi::Instant& compaction);
  // For an action that has found nothing to write: fails as Commit would if that may no longer
  // hold.
  Status CheckUnchanged();

  // It costs nothing unless the heartbeat has lapsed.
  Status CheckNotRolledBack() const override;

  // Lets RemoteWriters write under the instant, which must have begun, until it commits or aborts.
  // Files of theirs that the commit does not name are then deleted.
  Status AdmitRemoteWriters();
  // For an action that learns what it depends on only once it has begun.
  void ReplaceFootprint(Footprint footprint) { conflicts_.Replace(std::move(footprint)); }

  // Returns the completion time. Fails with kConflict if a rival has touched its footprint. After
  // kCommitUnknown nothing is removed. `amend`, if given, is called under the lock, once
  // all rivals have been checked.
  Result<std::string> Commit(hudi::CommitMetadata metadata,
                             const std::function<void(hudi::CommitMetadata&)>& amend = nullptr);

 private:
  // The timeline as it is now, if this action can still go on top of it. It also sets `config_`.
  // Without the lock, it can only show a conflict early.
  Result<hudi::Timeline> CheckForConflicts(Storage& table);
  // Takes the lock, and checks for conflicts under it.
  Result<std::shared_ptr<TableLock>> LockAndCheck(hudi::Timeline& timeline);
  Status PublishStart(std::shared_ptr<TableLock> lock, std::string_view plan);
  Status AwaitStart();
  void CleanUp(std::shared_ptr<TableLock> lock);
  Status CheckStillOwned(const hudi::Timeline& timeline);
  Status PutCompleted(TableLock& lock, const hudi::Instant& completed, std::string_view content);
  Status OutlastInstant() const;
  Status DismissRemoteWriters(std::span<const hudi::WriteStat> kept);
  Status Abort();
  Status EndHeartbeat();

  bool is_compaction() const { return instant_.action == hudi::Action::kCompaction; }
  std::string PathOf(const hudi::Instant& instant) const {
    return hudi::InstantPath(instant, snapshot_.config.version);
  }

  ConflictCheck conflicts_;
  hudi::TableConfig config_;  // As it was last seen.
  std::chrono::steady_clock::time_point began_;
  std::unique_ptr<Heartbeat> heartbeat_;
  // On an object store Begin returns early: the instant then goes inflight, and the lock is given
  // up, while the markers are put.
  std::optional<Background> going_inflight_;
  std::optional<Background> unlocking_;
  bool must_abort_ = false;
  bool is_disowned_ = false;  // Another writer has the instant now.
  bool has_remote_writers_ = false;
  bool is_in_metadata_ = false;
};

}  // namespace weir::txn
