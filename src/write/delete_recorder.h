#pragma once

#include "index/remembered_deletes.h"
#include "spine/weighted/spine.h"
#include "txn/instant_writer.h"
#include "write/intake/intake.h"
#include "write/operation.h"

namespace weir::write {

// What one attempt at a write changes in the deletes that its table remembers. Its steps come in
// the order in which they are declared.
class DeleteRecorder {
 public:
  // New deletes are kept for `keep_for`. The job and the snapshot must outlive it.
  static Result<std::unique_ptr<DeleteRecorder>> Start(const txn::Job& job,
                                                       const scan::Snapshot& snapshot,
                                                       Operation operation,
                                                       std::chrono::seconds keep_for);
  DeleteRecorder(const Context& context, const scan::Snapshot& snapshot,
                 index::RememberedDeletes known, std::chrono::seconds keep_for);

  // What holds for the write's rows.
  const index::RememberedDeletes& known() const { return known_; }

  // The input must outlive this.
  void Add(const SortedInput& input);
  // Files that other processes have written for this commit.
  void Add(const std::vector<state::DeleteRun>& runs);
  // For an overwrite of these partitions.
  Status Forget(const std::set<std::string>& partitions);
  // Forgets the deletes that these edits override, which would otherwise hold against later rows.
  Status ForgetOverridden(const SortedInput& edits);

  // Whether the write must be committed for the deletes' sake, even if it changes no row.
  bool has_changes() const { return has_changes_; }

  // A task that writes one file, in which older ones are merged if that is due. It needs a lease.
  // Null if there is nothing to write.
  std::function<Status()> StoreTask(txn::InstantWriter& writer);
  // Like StoreTask, but it merges nothing: for one of several processes.
  std::function<Status()> StorePartTask(txn::InstantWriter& writer);
  const std::optional<state::DeleteRun>& written() const { return written_; }

  // Call it for each commit that completes after the snapshot. Fails with kConflict if the write
  // would have come out otherwise after that.
  Status CheckRival(const hudi::Instant& rival, const hudi::CommitMetadata& commit);
  // Puts the manifest, with what rivals have added, into the commit.
  void Seal(hudi::CommitMetadata& commit) const;

 private:
  Status SortOwnDeletes();
  Status Store(txn::InstantWriter& writer);
  Status WriteFile(txn::InstantWriter& writer);
  Result<bool> MakesRowsLate(state::DeleteManifest theirs) const;

  const Context& context_;
  const scan::Snapshot& snapshot_;
  index::RememberedDeletes known_;
  std::chrono::seconds keep_for_;
  state::DeleteManifest latest_;  // Of the snapshot, or of a rival.
  const SortedInput* input_ = nullptr;
  bool has_own_deletes_ = false;
  bool has_changes_ = false;
  bool forgets_ = false;

  spine::Runs entries_;
  std::vector<state::DeleteRun> merged_;  // The older files that `written_` replaces.
  std::optional<state::DeleteRun> written_;
};

}  // namespace weir::write
