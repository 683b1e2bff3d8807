#include "txn/job.h"

#include "base/interrupt.h"
#include "txn/refusals.h"

namespace weir::txn {

Result<std::shared_ptr<StorageLock>> Job::Lock() {
  if (auto held = lock_.lock()) return held;
  PrepareForStop();
  ARROW_RETURN_NOT_OK(CheckNotStopped());
  Result<std::unique_ptr<StorageLock>> taken = [&] {
    const StopScope scope(context_.executor->cancelled());
    return storage().Lock(options_.concurrency);
  }();
  gave_up_waiting_ = Is(ErrorKind::kConflict, taken.status());
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<StorageLock> lock, std::move(taken));
  lock_ = lock;
  return lock;
}

Job Job::With(Options options) const {
  Job other = *this;
  other.Assume(SuppliedConventions(options));
  other.options_ = std::move(options);
  return other;
}

Result<scan::Snapshot> Job::Load() const {
  ARROW_ASSIGN_OR_RAISE(scan::Snapshot snapshot,
                        scan::Snapshot::LoadExisting(context_, holds_lock()));
  ARROW_RETURN_NOT_OK(At(storage().Describe(""), CheckWritable(snapshot.config)));
  return snapshot;
}

Result<std::string> Job::NextTime(const hudi::Timeline& timeline) {
  while (true) {
    ARROW_ASSIGN_OR_RAISE(last_time_, timeline.NextTime(context_.clock->Now(), last_time_));
    if (metadata_timeline_.Find(last_time_) == nullptr) return last_time_;
  }
}

Status Job::CheckLock() const {
  const auto lock = lock_.lock();
  return lock != nullptr ? lock->CheckHeld() : Status::UnknownError("the table is not locked");
}

Status Job::Publish(const hudi::Instant& instant, const hudi::TableConfig& config,
                    std::string_view content) {
  ARROW_RETURN_NOT_OK(CheckLock());
  ARROW_ASSIGN_OR_RAISE(const bool created,
                        storage().PutIfAbsent(hudi::InstantPath(instant, config.version), content));
  // An action that is resumed may have been inflight before.
  if (created || instant.state == hudi::InstantState::kInflight) return Status::OK();
  return Conflict("a writer that takes no lock has used the instant ", instant.time);
}

Result<hudi::Instant> Job::Request(const scan::Snapshot& snapshot, hudi::Action action,
                                   std::string_view plan) {
  ARROW_RETURN_NOT_OK(participant_->BeforeAction(*this, snapshot.config, snapshot.timeline));
  hudi::Instant instant{.action = action};
  ARROW_ASSIGN_OR_RAISE(instant.time, NextTime(snapshot.timeline));
  ARROW_RETURN_NOT_OK(Publish(instant, snapshot.config, plan));
  return instant;
}

Status Job::Complete(const scan::Snapshot& snapshot, hudi::Instant instant,
                     std::string_view record) {
  instant.state = hudi::InstantState::kCompleted;
  ARROW_ASSIGN_OR_RAISE(instant.completion_time, NextTime(snapshot.timeline));
  return Publish(instant, snapshot.config, record);
}

}  // namespace weir::txn
