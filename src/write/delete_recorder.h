#pragma once

#include "spine/weighted_spine.h"
#include "write/instant_writer.h"
#include "write/operation.h"
#include "write/remembered_deletes.h"

namespace weir {

// What one attempt at a write changes in the deletes that its table remembers. Its steps come in
// the order in which they are declared.
class DeleteRecorder {
 public:
  // New deletes are kept for `keep_for`. The job and the snapshot must outlive it.
  static Result<std::unique_ptr<DeleteRecorder>> Start(const Job& job, const Snapshot& snapshot,
                                                       Operation operation,
                                                       std::chrono::seconds keep_for);
  DeleteRecorder(const Context& context, const Snapshot& snapshot, RememberedDeletes known,
                 std::chrono::seconds keep_for);

  // What holds for the write's rows.
  const RememberedDeletes& known() const { return known_; }

  // The input must outlive this.
  void Add(const SortedInput& input);
  // Files that other processes have written for this commit.
  void Add(const std::vector<DeleteRun>& runs);
  // For an overwrite of these partitions.
  Status Forget(const std::set<std::string>& partitions);
  // Whether the write must be committed for their sake, even if it changes no row.
  bool has_changes() const { return has_changes_; }

  // A task that writes one file, in which older ones are merged if that is due. It needs a lease.
  // Null if there is nothing to write.
  std::function<Status()> StoreTask(InstantWriter& writer);
  // The same without merging, for one of several processes.
  std::function<Status()> StorePartTask(InstantWriter& writer);
  const std::optional<DeleteRun>& written() const { return written_; }

  // Call it for each commit that completes after the snapshot. Fails with kConflict if the write
  // would have come out otherwise after that.
  Status CheckRival(const Instant& rival, const CommitMetadata& commit);
  // Puts the manifest, with what rivals have added, into the commit.
  void Seal(CommitMetadata& commit) const;

 private:
  Status SortOwnDeletes();
  Status Store(InstantWriter& writer);
  Status WriteFile(InstantWriter& writer);
  Result<bool> MakesRowsLate(DeleteManifest theirs) const;

  const Context& context_;
  const Snapshot& snapshot_;
  RememberedDeletes known_;
  std::chrono::seconds keep_for_;
  DeleteManifest latest_;  // Of the snapshot, or of a rival.
  const SortedInput* input_ = nullptr;
  bool has_own_deletes_ = false;
  bool has_changes_ = false;
  bool forgets_ = false;

  Runs entries_;
  std::vector<DeleteRun> merged_;  // Into `written_`.
  std::optional<DeleteRun> written_;
};

}  // namespace weir
