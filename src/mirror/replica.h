#pragma once

#include <condition_variable>

#include "mirror/postgres/snapshot.h"
#include "mirror/target.h"

namespace weir::mirror {

// One table of a running mirror: it follows the log, waits for a copy, or is being copied. All is
// for the session's thread, or one in its place, except Copy.
class Replica {
 public:
  // `root` and `state` must outlive it. It will receive the changes from `streamed` on.
  Replica(const Root& root, const MirrorState& state, Target::Setup setup, Lsn streamed)
      : root_(root),
        state_(state),
        setup_(std::move(setup)),
        behind_since_(state.applied_time),
        received_(streamed) {}

  Oid oid() const { return source_->oid; }
  bool is_following() const { return phase_ == Phase::kFollowing; }
  bool is_copying() const { return phase_ == Phase::kCopying; }
  // A table that has been copied once has all that was committed before the mirror started.
  bool is_owed_a_copy() const { return phase_ == Phase::kWaiting && !is_refused_ && !has_tried_; }
  bool WantsCopy(bool follows) const;
  // Whether its copy waits for the log, and for no more of it than up to `position`.
  bool AwaitsLogWithin(Lsn position) const { return awaited_ != 0 && awaited_ <= position; }
  // The table has all changes before it. 0 if it must be copied first.
  Lsn position() const { return position_; }
  // The slot must keep the log from there, if anywhere.
  std::optional<Lsn> needs_log_from() const;
  MirrorState::Table Describe() const;

  // Takes the table's definition, which must be newer than the changes that are applied next.
  Status Survey(SourceTable source);
  // Takes its changes up to `position`, or drops them if they are of no use.
  Status Receive(std::optional<ChangeLog> log, Lsn position);
  bool has_work() const;
  // Commits the changes, and any new columns.
  Status Apply();
  // Frees what it keeps of the Hudi table, which its next commit must then load again.
  void Close() { target_ = nullptr; }

  // From then on it keeps its changes, so call it before the snapshot is taken.
  void BeginCopy();
  // For the copier's thread. False if the snapshot is of no more use.
  Result<bool> Copy(const Root& root, DatabaseSnapshot& snapshot, const std::stop_token& cancelled);
  // In the place of Copy, if there is no snapshot to be had.
  void FailCopy(const Status& failure) { copied_ = failure; }
  // Call it once Copy has returned, or will not be called.
  Status EndCopy();

 private:
  enum class Phase : uint8_t { kWaiting, kCopying, kFollowing };
  using Time = std::chrono::steady_clock::time_point;

  Lsn received() const;
  Status Open();
  Status TakeDefinition();
  Result<Upset> Commit(ChangeLog changes, Lsn from);
  Result<Layout> LayoutOf(const SourceTable& source) const;
  TableMark MarkFor(const Layout& layout, Lsn position) const;
  void MustCopy(const Upset& upset);
  // A failure that is the table's own stops only the table.
  Status StopOn(const Status& failure);
  Result<Upset> CopyFrom(const Root& root, DatabaseSnapshot& snapshot,
                         const std::stop_token& cancelled);
  Result<std::pair<ChangeLog, Lsn>> AwaitChanges(Lsn position, const std::stop_token& cancelled);

  const Root& root_;
  const MirrorState& state_;
  const Target::Setup setup_;
  std::shared_ptr<const SourceTable> source_;
  std::unique_ptr<Target> target_;  // May be null.
  bool lacks_columns_ = false;
  TimePoint behind_since_;
  Phase phase_ = Phase::kWaiting;
  std::string problem_;
  bool is_refused_ = false;  // By its definition, so that no copy can help.
  bool is_opened_ = false;
  bool has_tried_ = false;  // A copy has ended in this run, with all rows or with a problem.
  Time not_before_;
  Lsn copy_began_at_ = 0;

  // While it is being copied, these are the copier's.
  // The definition that the rows are of.
  std::shared_ptr<const SourceTable> stored_ = std::make_shared<SourceTable>();
  Lsn committed_ = 0;  // The position of the Hudi table's mark.
  std::set<int> text_columns_;
  Lsn position_ = 0;
  std::optional<Result<Upset>> copied_;  // Empty if the copy has not come to the table.
  std::chrono::nanoseconds copy_time_{};

  std::atomic<Lsn> awaited_ = 0;
  mutable Mutex mutex_;
  std::condition_variable_any has_received_;
  ChangeLog changes_ GUARDED_BY(mutex_){MemoryBudget::OfProcess()};
  Lsn received_ GUARDED_BY(mutex_);
};

}  // namespace weir::mirror
