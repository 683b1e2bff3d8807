#pragma once

#include <mutex>
#include <set>

#include "format/commit_metadata.h"
#include "scan/snapshot.h"
#include "storage/context.h"

namespace weir {

// One instant on the timeline, from requested to completed. If it is destroyed without having
// committed, it removes its files and then itself. The constructor's arguments must outlive it.
class Transaction {
 public:
  // `snapshot` is the one that the write was planned on.
  Transaction(const Context& context, const Snapshot& snapshot)
      : context_(context), snapshot_(snapshot) {}
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  Status Begin();

  const std::string& instant() const { return instant_.time; }

  // Must come before the data file is created, so that a rollback can find it. The name must be one
  // that no other write can choose, since an abort deletes the file. Thread-safe.
  Status Announce(const std::string& partition, const DataFileName& name, bool is_new_group);

  // Returns the completion time. Fails with kConflict if the table has changed since the snapshot.
  // After kCommitUnknown nothing is removed.
  Result<std::string> Commit(const CommitMetadata& metadata);

 private:
  // The timeline as it is now, if this write can still go on top of it.
  Result<Timeline> CheckForRivals() const;
  std::string PathIn(InstantState state) const;
  void OutlastInstant() const;
  Status Abort();

  const Context& context_;
  const Snapshot& snapshot_;
  Instant instant_;
  std::chrono::steady_clock::time_point began_;
  bool must_abort_ = false;
  std::mutex mutex_;
  std::vector<std::string> data_files_;
  std::set<std::string> prepared_partitions_;
};

}  // namespace weir
