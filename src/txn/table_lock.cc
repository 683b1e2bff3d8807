#include "txn/table_lock.h"

#include "base/interrupt.h"
#include "base/log.h"
#include "base/random.h"

namespace weir::txn {

Result<std::string> TableLock::NextTime(const hudi::Timeline& timeline) const {
  while (true) {
    ARROW_ASSIGN_OR_RAISE(job_.last_time_,
                          timeline.NextTime(context().clock->Now(), job_.last_time_));
    if (job_.metadata_timeline_.Find(job_.last_time_) == nullptr) return job_.last_time_;
  }
}

Status TableLock::Publish(const hudi::Instant& instant, const hudi::TableConfig& config,
                          std::string_view content) const {
  const auto migrate = [](state::Settings& settings) {
    settings.is_in_one_file |= settings.is_old();
    return Status::OK();
  };
  if (job_.settings_.is_old()) ARROW_RETURN_NOT_OK(ChangeSettings(migrate));
  ARROW_RETURN_NOT_OK(CheckHeld());
  ARROW_ASSIGN_OR_RAISE(const bool created,
                        storage().PutIfAbsent(hudi::InstantPath(instant, config.version), content));
  // An action that is resumed may have been inflight before.
  if (created || instant.state == hudi::InstantState::kInflight) return Status::OK();
  return Conflict("a writer that takes no lock has used the instant ", instant.time);
}

Result<hudi::Instant> TableLock::Request(const scan::Snapshot& snapshot, hudi::Action action,
                                         std::string_view plan) const {
  ARROW_RETURN_NOT_OK(job_.participant().BeforeAction(*this, snapshot.config, snapshot.timeline));
  hudi::Instant instant{.action = action};
  ARROW_ASSIGN_OR_RAISE(instant.time, NextTime(snapshot.timeline));
  ARROW_RETURN_NOT_OK(Publish(instant, snapshot.config, plan));
  return instant;
}

Status TableLock::Complete(const scan::Snapshot& snapshot, hudi::Instant instant,
                           std::string_view record) const {
  WEIR_ASSERT(!instant.writes_data());
  instant.state = hudi::InstantState::kCompleted;
  ARROW_ASSIGN_OR_RAISE(instant.completion_time, NextTime(snapshot.timeline));
  return Publish(instant, snapshot.config, record);
}

Status TableLock::ChangeSettings(const std::function<Status(state::Settings&)>& change) const {
  ARROW_ASSIGN_OR_RAISE(const state::Settings stored, state::Settings::Load(storage()));
  state::Settings changed = stored;
  ARROW_RETURN_NOT_OK(change(changed));
  if (changed != stored) ARROW_RETURN_NOT_OK(changed.Store(*this, storage()));
  job_.settings_ = std::move(changed);
  return Status::OK();
}

Status LockWait::For(const std::string& obstacle) {
  ARROW_RETURN_NOT_OK(CheckNotStopped());
  const auto waited = std::chrono::steady_clock::now() - start_;
  if (waited >= most_) {
    return Conflict(obstacle, "; try again, or raise hoodie.write.lock.wait_time_ms from ",
                    most_.count());
  }
  if (waited > std::chrono::seconds(5) && !std::exchange(has_remarked_, true)) {
    Log(LogLevel::kInfo, "waiting, since " + obstacle);
  }
  pause_ = std::min(2 * pause_, longest_pause_);
  return Pause(std::chrono::milliseconds(1 + (Random().NextBits() % pause_.count())));
}

}  // namespace weir::txn
