#pragma once

#include <mutex>
#include <set>

#include "format/commit_metadata.h"
#include "write/heartbeat.h"
#include "write/rivals.h"

namespace weir {

// One instant that writes data, from requested to completed: a write, an overwrite, a compaction or
// a clustering. If it is destroyed without having committed, it removes its files and then itself,
// except that a compaction's plan stays, since writers may have built on it. The job and the
// snapshot must outlive it.
class Transaction {
 public:
  // `snapshot` is the one that the action was planned on.
  Transaction(Job& job, const Snapshot& snapshot, Footprint footprint)
      : job_(job), snapshot_(snapshot), rivals_(job.context(), snapshot, std::move(footprint)) {}
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  Status Begin(const std::string& action, std::string_view plan = "");
  // Takes over a compaction that nobody is running. The lock must have been held since the
  // snapshot.
  Status Resume(const Instant& compaction);
  // For an action that has found nothing to write: fails as Commit would if that may no longer
  // hold.
  Status CheckUnchanged();

  const std::string& instant() const { return instant_.time; }
  // Keeps the names of its files from those of another run of the same instant.
  int run() const { return run_; }

  // Must come before the data file is created, so that a rollback can find it. The name must be one
  // that no other write can choose, since an abort deletes the file. Thread-safe.
  Status Announce(const std::string& partition, const DataFileName& name, bool is_new_group);
  // Must come before a data file is closed: once archival has passed an instant that was rolled
  // back, a file of it would count. It costs nothing unless the heartbeat has lapsed. Thread-safe.
  Status CheckNotRolledBack() const;

  // Returns the completion time. Fails with kConflict if a rival has touched its footprint. After
  // kCommitUnknown nothing is removed.
  Result<std::string> Commit(CommitMetadata metadata);

 private:
  // The timeline as it is now, if this action can still go on top of it.
  Result<Timeline> CheckForRivals();
  Status CheckStillOwned(const Timeline& timeline);
  Status PutCompleted(StorageLock& lock, const Instant& completed, std::string_view content);
  void OutlastInstant() const;
  Status Abort();
  Status EndHeartbeat();

  bool is_compaction() const { return instant_.action == "compaction"; }
  std::string PathOf(const Instant& instant) const {
    return InstantPath(instant, snapshot_.config.version);
  }

  Job& job_;
  const Snapshot& snapshot_;
  Rivals rivals_;
  Instant instant_;  // In its requested state.
  int run_ = 0;
  std::chrono::steady_clock::time_point began_;
  std::unique_ptr<Heartbeat> heartbeat_;
  bool must_abort_ = false;
  bool is_disowned_ = false;  // Another writer has the instant now.
  std::mutex mutex_;
  std::vector<std::string> data_files_;
  std::set<std::string> prepared_partitions_;
};

}  // namespace weir
