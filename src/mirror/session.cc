#include "mirror/session.h"

#include <ranges>

#include "base/log.h"
#include "mirror/continuity.h"
#include "mirror/selection.h"

namespace weir::mirror {
namespace {

using std::chrono::steady_clock;

constexpr std::chrono::milliseconds kTick(100);
constexpr std::chrono::milliseconds kLongestSurveyInterval(5000);
constexpr std::chrono::seconds kPauseForLock(10);
// Each takes memory, and saves its commits the time to load it.
constexpr size_t kMostOpenTables = 100;

// A commit mostly waits for its disk or store, and the budget admits only as many as fit.
int WritersFor(const Context& context) {
  constexpr int kMostWriters = 16;
  return context.storage->is_object_store()
             ? kMostWriters
             : std::min(2 * context.executor->threads(), kMostWriters);
}

}  // namespace

Session::Session(const Root& root, const std::string& address, const MirrorOptions& options,
                 const std::stop_token& stopping)
    : root_(root),
      options_(options),
      on_stopping_(stopping, [this] { ending_.request_stop(); }),
      database_{address, ending_.get_token()},
      writers_(WritersFor(root.context()), root.context().executor->cancelled()) {}

Status Session::Run() {
  ARROW_ASSIGN_OR_RAISE(Connection control, Connection::Open(database_));
  source_ = control.Describe();
  ARROW_ASSIGN_OR_RAISE(Started started, StartStream(root_, database_, control, options_));
  state_ = std::move(started.state);
  receiver_ = std::move(started.receiver);
  end_at_start_ = started.end_of_log;
  streamed_ = state_.position;
  state_.failure.clear();
  const Status status = Follow(control);
  if (status.ok() || status.IsCancelled()) return FirstProblem() & status;
  Status failure = Explain(control, status);
  if (database_.was_lost || Is(ErrorKind::kConflict, failure)) return failure;
  if (Result<MirrorState> stored = root_.LoadState(); stored.ok()) {
    stored->failure = failure.message();
    std::ignore = stored->Save(root_.storage());
  }
  return failure;
}

// What the server says of a slot that it has given up, or of a missing publication, has no remedy.
Status Session::Explain(Connection& control, const Status& failure) {
  const Result<std::optional<Slot>> slot = Slot::Find(control, state_.slot);
  const auto tables = Publication(control, state_.slot).Tables();
  if (slot.ok()) ARROW_RETURN_NOT_OK(CheckSlot(*slot, state_));
  return CheckPublication(!tables.ok() || tables->has_value(), state_) & failure;
}

Status Session::Follow(Connection& control) {
  const auto survey_interval = std::min(options_.commit_interval, kLongestSurveyInterval);
  if (!options_.follow) {
    ARROW_RETURN_NOT_OK(PositionOfNow(control).Value(&goal_));
    round_due_ = steady_clock::now() + options_.commit_interval;
  }
  for (Time survey_due;;) {
    ARROW_ASSIGN_OR_RAISE(const bool is_round, AwaitRound(survey_due));
    std::optional<Received> received;
    if (is_round) ARROW_RETURN_NOT_OK(receiver_->Take(kTick).Value(&received));
    if (!received && steady_clock::now() < survey_due) continue;
    survey_due = steady_clock::now() + survey_interval;
    if (received && received->bytes > 0)
      round_due_ = steady_clock::now() + options_.commit_interval;
    if (copier_ != nullptr) {
      ARROW_ASSIGN_OR_RAISE(const bool is_done, copier_->Collect());
      if (is_done) copier_ = nullptr;
    }
    ARROW_RETURN_NOT_OK(Survey(control));
    if (received) ARROW_RETURN_NOT_OK(Apply(std::move(*received)));
    ARROW_RETURN_NOT_OK(SaveAndConfirm());
    StartCopies();
    ARROW_RETURN_NOT_OK(Report(control));
    has_made_a_round_ = true;
    if (!options_.follow && HasCaughtUp()) return Status::OK();
  }
}

Result<bool> Session::AwaitRound(Time survey_due) {
  const auto is_due = [&](const Receiver::Progress& progress) {
    return progress.bytes >= options_.commit_bytes ||
           (progress.bytes > 0 && steady_clock::now() >= round_due_) ||
           (!options_.follow && state_.applied < goal_ && progress.position >= goal_);
  };
  while (true) {
    if (ending_.stop_requested()) return Status::Cancelled("cancelled");
    const Time now = steady_clock::now();
    const Time until =
        std::min({now + kTick, survey_due, round_due_ > now ? round_due_ : Time::max()});
    ARROW_ASSIGN_OR_RAISE(
        const Receiver::Progress progress,
        receiver_->Wait(std::chrono::ceil<std::chrono::milliseconds>(std::max(until, now) - now),
                        is_due));
    if (is_due(progress) || (copier_ != nullptr && copier_->has_news())) return true;
    if (std::ranges::any_of(std::views::values(replicas_), [&](const auto& replica) {
          return replica->AwaitsLogWithin(progress.position);
        }))
      return true;
    // Without changes a round costs no commit, and lets the slot pass what other tables have
    // written. A run that catches up has none, since changes that come meanwhile would be split
    // off.
    if (steady_clock::now() >= survey_due) return options_.follow && progress.bytes == 0;
  }
}

// A table that has lost its replica identity leaves at once, since it takes no update until then.
Result<std::map<Oid, SourceTable>> Session::Publish(Connection& control,
                                                    const std::vector<Oid>& tables) {
  Publication publication(control, state_.slot);
  ARROW_ASSIGN_OR_RAISE(auto members, publication.Tables());
  if (!members) return CheckPublication(/*is_intact=*/false, state_);
  ARROW_ASSIGN_OR_RAISE(auto sources, DescribeTables(control, tables, state_.slot));
  for (const auto& [oid, name] : *members) {
    if (!sources.contains(oid) || !sources.at(oid).problem.empty())
      ARROW_RETURN_NOT_OK(publication.Remove(name));
  }
  bool has_added = false;
  for (const auto& [oid, source] : sources) {
    if (members->contains(oid) || !source.problem.empty()) continue;
    const auto locked = locked_until_.find(oid);
    if (locked != locked_until_.end() && steady_clock::now() < locked->second) continue;
    ARROW_ASSIGN_OR_RAISE(const bool is_added, publication.Add(source.sql_name));
    if (!is_added &&
        locked_until_.insert_or_assign(oid, steady_clock::now() + kPauseForLock).second)
      Log(LogLevel::kInfo, "waiting for another session to unlock " + source.sql_name);
    has_added = true;
  }
  if (!has_added) return sources;
  sources.clear();
  return DescribeTables(control, tables, state_.slot);
}

// Tables that change alike are due for compaction at once. So that their commits are not late,
// those that come in the second half of an interval leave it to the next round, unless none has had
// its turn.
Target::Setup Session::SetupFor(const std::string& folder, const ListedTable& table) {
  const auto report = [this](const MirrorCommit& commit) {
    const auto has_rewritten = [](const ServiceResult& done) { return done.file_groups > 0; };
    if (std::ranges::any_of(commit.write.services, has_rewritten)) has_rewritten_ = true;
    const MutexLock lock(telling_);
    if (options_.on_commit) options_.on_commit(commit);
  };
  const auto has_time = [this] {
    return !options_.follow || !has_rewritten_ ||
           steady_clock::now() < round_due_ - (options_.commit_interval / 2);
  };
  return {folder, table, options_, report, has_time};
}

Status Session::Survey(Connection& control) {
  ARROW_RETURN_NOT_OK(CheckServer(control));
  ARROW_ASSIGN_OR_RAISE(const std::vector<ListedTable> all, ListTables(control));
  const Selection selection = Selection::Of(state_.selection, all);
  if (std::exchange(unmatched_, selection.unmatched.message()) != unmatched_ && !unmatched_.empty())
    Log(LogLevel::kWarning, unmatched_ + "; it is mirrored again if it comes back");
  ARROW_ASSIGN_OR_RAISE(auto sources, Publish(control, selection.oids()));
  std::erase_if(replicas_, [&](const auto& entry) {
    const auto table = selection.tables.find(entry.first);
    return !entry.second->is_copying() &&
           (table == selection.tables.end() || !sources.contains(table->second.oid));
  });
  std::vector<std::pair<Replica*, SourceTable*>> surveyed;
  for (const auto& [folder, table] : selection.tables) {
    if (!sources.contains(table.oid)) continue;
    std::unique_ptr<Replica>& replica = replicas_[folder];
    if (replica == nullptr)
      replica = std::make_unique<Replica>(root_, state_, SetupFor(folder, table), streamed_);
    surveyed.emplace_back(replica.get(), &sources.at(table.oid));
  }
  for (const auto& [folder, table] : state_.tables) {
    if (!replicas_.contains(folder))
      Log(LogLevel::kInfo,
          table.shown.name + " is mirrored no longer; its Hudi table stays as it is");
  }
  ARROW_RETURN_NOT_OK(writers_.ParallelFor(surveyed.size(), [&](size_t i) {
    return surveyed[i].first->Survey(std::move(*surveyed[i].second));
  }));
  for (const auto& [replica, source] : surveyed) {
    if (!has_made_a_round_) ARROW_RETURN_NOT_OK(CheckLogHas(replica->position(), end_at_start_));
    // So that all tables end at one position.
    if (replica->is_following()) goal_ = std::max(goal_, replica->position());
  }
  return Status::OK();
}

Status Session::Apply(Received received) {
  std::vector<Replica*> busy;
  for (const auto& [folder, replica] : replicas_) {
    auto log = received.tables.extract(replica->oid());
    ARROW_RETURN_NOT_OK(replica->Receive(
        log ? std::optional(std::move(log.mapped())) : std::nullopt, received.position));
    if (replica->has_work()) {
      busy.push_back(replica.get());
    } else {
      ARROW_RETURN_NOT_OK(replica->Apply());
    }
  }
  received.tables.clear();
  has_rewritten_ = false;
  streamed_ = std::max(streamed_, received.position);
  ARROW_RETURN_NOT_OK(writers_.ParallelFor(busy.size(), [&](size_t i) {
    Status status = busy[i]->Apply();
    if (replicas_.size() > kMostOpenTables) busy[i]->Close();
    return status;
  }));
  has_advanced_ |= received.position > state_.applied;
  state_.applied = std::max(state_.applied, received.position);
  state_.applied_time = std::max(state_.applied_time,
                                 std::min(received.last_commit_time, root_.context().clock->Now()));
  return Status::OK();
}

void Session::StartCopies() {
  if (copier_ != nullptr) return;
  std::vector<Replica*> tables;
  bool has_followers = false;
  for (const auto& [folder, replica] : replicas_) {
    if (replica->WantsCopy(options_.follow)) tables.push_back(replica.get());
    has_followers |= replica->is_following();
  }
  if (tables.empty()) return;
  // With more threads, a copy would take all the memory that the other tables' commits wait for.
  const int threads = has_followers ? 1 : root_.context().executor->threads();
  copier_ = std::make_unique<Copier>(root_.WithThreads(threads, database_.cancelled), database_,
                                     state_, std::move(tables));
}

Status Session::SaveAndConfirm() {
  constexpr std::chrono::minutes kLongestUnsaved(1);
  std::map<std::string, MirrorState::Table> tables;
  Lsn position = state_.applied;
  for (const auto& [folder, replica] : replicas_) {
    tables[folder] = replica->Describe();
    position = std::min(position, replica->needs_log_from().value_or(position));
  }
  state_.tables = std::move(tables);
  state_.position = std::max(state_.position, position);
  for (; !ends_.empty() && ends_.front().first <= state_.applied; ends_.pop_front())
    state_.applied_time = std::max(state_.applied_time, ends_.front().second);
  if (!saved_ || saved_->applied != state_.applied || saved_->position != state_.position ||
      saved_->tables != state_.tables ||
      state_.applied_time - saved_->applied_time > kLongestUnsaved) {
    ARROW_RETURN_NOT_OK(state_.Save(root_.storage()));
    saved_ = state_;
  }
  receiver_->Confirm(state_.position);
  return Status::OK();
}

Status Session::Report(Connection& control) {
  const TimePoint now = root_.context().clock->Now();
  ARROW_ASSIGN_OR_RAISE(slot_, Slot::Find(control, state_.slot));
  if (slot_) ends_.emplace_back(slot_->end_of_log, now);
  const MutexLock lock(telling_);
  if (options_.on_status) options_.on_status(StatusOf(root_, state_, source_, slot_));
  return Status::OK();
}

MirrorStatus Session::StatusWhenDisconnected() const {
  MirrorStatus status = StatusOf(root_, state_, source_, slot_);
  status.is_running = false;
  status.lag_seconds = SecondsBetween(state_.applied_time, root_.context().clock->Now());
  return status;
}

bool Session::HasCaughtUp() const {
  return copier_ == nullptr && state_.applied >= goal_ &&
         std::ranges::none_of(std::views::values(replicas_), &Replica::is_owed_a_copy);
}

Status Session::FirstProblem() const {
  std::vector<std::string> stopped;
  std::string problem = unmatched_;
  for (const auto& [folder, table] : state_.tables) {
    if (table.shown.problem.empty()) continue;
    if (stopped.empty()) problem = Concat(table.shown.name, ": ", table.shown.problem);
    stopped.push_back(table.shown.name);
  }
  if (problem.empty()) return Status::OK();
  if (stopped.empty())
    return InvalidInput(problem, "; name the tables that are left in ", Option("tables"));
  return InvalidInput("the mirror has all tables but ", Join(stopped, ", "), ". ", problem);
}

}  // namespace weir::mirror
