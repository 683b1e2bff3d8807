#include "mirror/replica.h"

#include <arrow/type.h>

#include "base/log.h"
#include "mirror/table_copy.h"

namespace weir::mirror {
namespace {

bool StartsWithColumns(const arrow::Schema& all, const arrow::Schema& first) {
  const auto is_same = [](const auto& one, const auto& other) { return one->Equals(other); };
  return std::ranges::mismatch(first.fields(), all.fields(), is_same).in1 == first.fields().end();
}

}  // namespace

bool Replica::WantsCopy(bool follows) const {
  if (phase_ != Phase::kWaiting || is_refused_ || source_->membership.empty()) return false;
  return follows ? std::chrono::steady_clock::now() >= not_before_ : !has_tried_;
}

std::optional<Lsn> Replica::needs_log_from() const {
  if (phase_ == Phase::kCopying) return copy_began_at_;
  return phase_ == Phase::kWaiting && position_ != 0 ? std::optional(position_) : std::nullopt;
}

MirrorState::Table Replica::Describe() const {
  using enum MirroredTable::State;
  const auto known = state_.tables.find(setup_.folder);
  MirrorState::Table table{{setup_.source.full_name(), setup_.folder,
                            !problem_.empty() ? kStopped
                            : is_following()  ? kFollowing
                                              : kCopying,
                            problem_}};
  if (is_copying()) {
    if (known != state_.tables.end()) table.committed = known->second.committed;
  } else if (position_ != 0) {
    table.committed = committed_;
  }
  if (!is_following()) table.behind_since = behind_since_;
  return table;
}

Result<Layout> Replica::LayoutOf(const SourceTable& source) const {
  if (!source.problem.empty()) return InvalidInput(source.problem);
  return Layout::Of(source, source.oid == stored_->oid ? text_columns_ : std::set<int>());
}

TableMark Replica::MarkFor(const Layout& layout, Lsn position) const {
  return {state_.run, position, layout.source, text_columns_};
}

void Replica::MustCopy(const Upset& upset) {
  if (!upset.reason.empty())
    Log(LogLevel::kInfo,
        Concat(setup_.source.full_name(), " is copied again, since ", upset.reason));
  if (upset.text_column) text_columns_.insert(*upset.text_column);
  phase_ = Phase::kWaiting;
  position_ = 0;
  Close();
  const MutexLock lock(mutex_);
  changes_ = ChangeLog(MemoryBudget::OfProcess());
}

Status Replica::StopOn(const Status& failure) {
  if (!Is(ErrorKind::kInvalidInput, failure)) return failure;
  if (std::exchange(problem_, failure.message()) != failure.message())
    Log(LogLevel::kWarning,
        Concat(setup_.source.full_name(), " is not being mirrored: ", problem_));
  MustCopy({});
  return Status::OK();
}

Lsn Replica::received() const {
  const MutexLock lock(mutex_);
  return received_;
}

Status Replica::Open() {
  ARROW_ASSIGN_OR_RAISE(const Layout layout, LayoutOf(*source_));
  ARROW_ASSIGN_OR_RAISE(const std::unique_ptr<Target> target, Target::Open(root_, setup_, layout));
  const std::optional<TableMark>& mark = target->mark();
  if (std::exchange(is_opened_, true) || !mark) return Status::OK();
  stored_ = std::make_shared<SourceTable>(mark->table);
  text_columns_ = mark->text_columns;
  committed_ = mark->position;
  if (mark->run != state_.run) return Status::OK();
  const auto entry = state_.tables.find(setup_.folder);
  const MirrorState::Table known =
      entry != state_.tables.end() ? entry->second : MirrorState::Table();
  if (known.behind_since != TimePoint()) behind_since_ = known.behind_since;
  const bool has_been_idle =
      !mark->progress && known.committed != 0 && committed_ >= known.committed;
  if (committed_ < received() && !has_been_idle) {
    MustCopy({"it lacks changes that the slot no longer has"});
    return Status::OK();
  }
  position_ = std::max(committed_, received());
  if (mark->progress) return Status::OK();
  phase_ = Phase::kFollowing;
  ARROW_ASSIGN_OR_RAISE(const Layout with_texts, LayoutOf(*source_));
  lacks_columns_ = !with_texts.columns->Equals(*target->columns());
  return target->Announce();
}

Status Replica::TakeDefinition() {
  if (!is_opened_ || is_refused_) ARROW_RETURN_NOT_OK(Open());
  ARROW_RETURN_NOT_OK(LayoutOf(*source_));
  if (!is_following()) return Status::OK();
  const Drift drift = Drift::Between(*stored_, *source_);
  if (!drift.reason_to_copy.empty()) {
    MustCopy({drift.reason_to_copy});
  } else if (!drift.new_leaves.empty()) {
    phase_ = Phase::kWaiting;
    not_before_ = {};
    Close();
  } else {
    lacks_columns_ |= stored_->columns.size() != source_->columns.size();
    stored_ = source_;
  }
  return Status::OK();
}

Status Replica::Survey(SourceTable source) {
  if (is_following()) behind_since_ = state_.applied_time;
  if (is_copying() || (source_ != nullptr && !is_refused_ && *source_ == source))
    return Status::OK();
  source_ = std::make_shared<SourceTable>(std::move(source));
  const Status status = TakeDefinition();
  if (std::exchange(is_refused_, !status.ok()) && status.ok()) problem_.clear();
  return StopOn(status);
}

Status Replica::Receive(std::optional<ChangeLog> log, Lsn position) {
  const MutexLock lock(mutex_);
  received_ = std::max(received_, position);
  has_received_.notify_all();
  return log && (is_copying() || position_ != 0) ? changes_.Append(std::move(*log)) : Status::OK();
}

bool Replica::has_work() const {
  const MutexLock lock(mutex_);
  return is_following() && (changes_.last_commit >= position_ || lacks_columns_);
}

Result<Upset> Replica::Commit(ChangeLog changes, Lsn from) {
  ARROW_ASSIGN_OR_RAISE(const Layout layout, LayoutOf(*stored_));
  if (target_ == nullptr) ARROW_RETURN_NOT_OK(Target::Open(root_, setup_, layout).Value(&target_));
  if (target_->mark().value_or(TableMark()).position != committed_)
    return Upset{"its Hudi table has been deleted or restored"};
  if (!StartsWithColumns(*layout.columns, *target_->columns()))
    return Upset{"its Hudi table has other columns"};
  ARROW_ASSIGN_OR_RAISE(Upset upset, target_->WriteChanges(layout, MarkFor(layout, position_),
                                                           std::move(changes), from));
  committed_ = position_;
  lacks_columns_ = false;
  return upset;
}

Status Replica::Apply() {
  if (!is_following()) return Status::OK();
  const bool must_commit = has_work();
  ARROW_ASSIGN_OR_RAISE(auto changes, AwaitChanges(0, {}));
  const Lsn from = std::exchange(position_, std::max(position_, changes.second));
  if (!must_commit) return Status::OK();
  const Result<Upset> upset = Commit(std::move(changes.first), from);
  if (upset.ok() && !upset->reason.empty()) MustCopy(*upset);
  return Is(ErrorKind::kInvalidInput, upset.status())
             ? StopOn(upset.status())
             : At(setup_.source.full_name(), upset.status());
}

Result<std::pair<ChangeLog, Lsn>> Replica::AwaitChanges(Lsn position,
                                                        const std::stop_token& cancelled) {
  MutexLock lock(mutex_);
  awaited_ = position;
  if (!has_received_.wait(lock, cancelled,
                          [&]() REQUIRES(mutex_) { return received_ >= position; }))
    return Status::Cancelled("cancelled");
  awaited_ = 0;
  return std::pair(std::exchange(changes_, ChangeLog(MemoryBudget::OfProcess())), received_);
}

void Replica::BeginCopy() {
  copy_began_at_ = position_ != 0 ? position_ : received();
  phase_ = Phase::kCopying;
  copied_.reset();
}

Result<Upset> Replica::CopyFrom(const Root& root, DatabaseSnapshot& snapshot,
                                const std::stop_token& cancelled) {
  ARROW_ASSIGN_OR_RAISE(const std::optional<SourceTable> source, snapshot.Describe(oid()));
  if (!source || source->membership.empty())
    return Upset{"it has changed since its copy was planned"};
  if (source->oid != stored_->oid) text_columns_.clear();
  ARROW_ASSIGN_OR_RAISE(const Layout layout, LayoutOf(*source));
  ARROW_ASSIGN_OR_RAISE(const std::unique_ptr<Target> target, Target::Open(root, setup_, layout));
  TableCopy copy{snapshot,
                 *target,
                 layout,
                 MarkFor(layout, 0),
                 setup_.options.commit_bytes,
                 [&](Lsn position) { return AwaitChanges(position, cancelled); }};
  const auto before = std::exchange(stored_, std::make_shared<SourceTable>(*source));
  const Drift drift = Drift::Between(*before, *source);
  const TableMark mark = target->mark().value_or(TableMark());
  const bool has_same_pages =
      drift.new_leaves.empty() &&
      std::ranges::mismatch(before->leaves, source->leaves).in1 == before->leaves.end();
  // Without a key, a change cannot be laid over a row that has it already.
  const bool builds_on_rows = position_ != 0 && mark.position == committed_ &&
                              drift.reason_to_copy.empty() && !layout.key.empty() &&
                              (!mark.progress || has_same_pages);
  Result<Upset> upset = !builds_on_rows ? copy.Whole()
                        : mark.progress ? copy.Resume()
                                        : copy.AddLeaves(drift.new_leaves, position_);
  committed_ = copy.next.position;
  return upset;
}

Result<bool> Replica::Copy(const Root& root, DatabaseSnapshot& snapshot,
                           const std::stop_token& cancelled) {
  const auto start = std::chrono::steady_clock::now();
  const Result<Upset>& upset =
      copied_.emplace(Guarded([&] { return CopyFrom(root, snapshot, cancelled); }));
  copy_time_ = std::chrono::steady_clock::now() - start;
  if (!Is(ErrorKind::kInvalidInput, upset.status()))
    ARROW_RETURN_NOT_OK(At(setup_.source.full_name(), upset.status()));
  return upset.ok() && upset->reason.empty();
}

Status Replica::EndCopy() {
  // So that a table which needs one copy after another takes a tenth of the server's time at most.
  constexpr int kPauseInCopies = 9;
  constexpr std::chrono::minutes kPauseAfterFailure(1);
  phase_ = Phase::kWaiting;
  if (!copied_) return Status::OK();
  if (copied_->ok() && !(*copied_)->reason.empty()) {
    MustCopy(**copied_);
    return Status::OK();
  }
  has_tried_ = true;
  not_before_ = std::chrono::steady_clock::now() + (kPauseInCopies * copy_time_);
  if (!copied_->ok()) {
    not_before_ += kPauseAfterFailure;
    return StopOn(copied_->status());
  }
  problem_.clear();
  source_ = stored_;
  position_ = committed_;
  lacks_columns_ = false;
  phase_ = Phase::kFollowing;
  return Status::OK();
}

}  // namespace weir::mirror
