#include "weir/mirror.h"

#include "base/log.h"
#include "base/ticker.h"
#include "mirror/continuity.h"
#include "mirror/session.h"
#include "mirror/verify.h"

namespace weir::mirror {
namespace {

using std::chrono::milliseconds;

// The server takes a moment to see that the last user of a slot has gone.
constexpr std::chrono::seconds kPatienceForSlot(5);

// Starts one session after another, for as long as their failures may pass.
Status RunSessions(const Root& root, const std::string& address, const MirrorOptions& options,
                   const std::stop_token& stopping) {
  constexpr milliseconds kFirstPause(100);
  constexpr milliseconds kLongestPause(5000);
  constexpr std::chrono::minutes kPatienceForServer(2);
  constexpr std::chrono::seconds kLongSession(30);
  constexpr int kMostRestarts = 20;
  std::optional<MirrorStatus> last;  // Of the latest session that has started.
  std::string last_failure;
  int restarts = 0;
  auto failing_since = std::chrono::steady_clock::now();
  auto last_time = failing_since;
  for (milliseconds pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
    const auto began = std::chrono::steady_clock::now();
    auto session = std::make_unique<Session>(root, address, options, stopping);
    Status status = Guarded([&] { return session->Run(); });
    const bool may_pass = Is(ErrorKind::kConflict, status) ||
                          (session->was_disconnected() && Is(ErrorKind::kSystem, status));
    if (!may_pass || status.IsCancelled()) return status;
    const auto now = std::chrono::steady_clock::now();
    if (session->has_started())
      std::tie(last, last_time) = std::pair(session->StatusWhenDisconnected(), now);
    // One that fails again and again, as a copy may, can still advance the other tables.
    if (session->has_advanced() &&
        (status.message() != last_failure || now - began > kLongSession)) {
      failing_since = now;
      pause = kFirstPause;
      last_failure.clear();
      ++restarts;
    }
    session = nullptr;
    const auto failing = now - failing_since;
    // A first connection that fails is more likely a mistake than an outage.
    if (!last && (!Is(ErrorKind::kConflict, status) || failing > kPatienceForSlot)) return status;
    if (!options.follow && (failing > kPatienceForServer || restarts > kMostRestarts))
      return status;
    if (last && std::exchange(last_failure, status.message()) != status.message())
      Log(LogLevel::kWarning, status.message() + "; connecting again");
    if (last && options.on_status) {
      MirrorStatus later = *last;
      later.lag_seconds += std::chrono::duration<double>(now - last_time).count();
      options.on_status(later);
    }
    const StopScope scope(stopping);
    ARROW_RETURN_NOT_OK(Pause(last ? pause : kFirstPause));
  }
}

Status Run(const Root& root, const std::string& address, const MirrorOptions& options) {
  std::stop_source stopping;
  const std::stop_token& cancelled = root.context().executor->cancelled();
  const std::stop_callback on_cancel(cancelled, [&] { stopping.request_stop(); });
  const Ticker watch(milliseconds(50), [&] {
    if (options.should_stop && options.should_stop()) stopping.request_stop();
    return Status::OK();
  });
  const Status status = RunSessions(root, address, options, stopping.get_token());
  const bool was_asked = stopping.stop_requested() && !cancelled.stop_requested();
  return status.IsCancelled() && was_asked && options.follow ? Status::OK() : status;
}

Result<MirrorStatus> Show(const Root& root, Database& database) {
  ARROW_ASSIGN_OR_RAISE(const MirrorState known, root.LoadState());
  ARROW_ASSIGN_OR_RAISE(Connection connection,
                        Connection::Open(database, Connection::Kind::kReplication));
  ARROW_ASSIGN_OR_RAISE(const ServerIdentity server, ServerIdentity::Of(connection));
  ARROW_ASSIGN_OR_RAISE(const std::optional<Slot> slot, Slot::Find(connection, known.slot));
  ARROW_ASSIGN_OR_RAISE(const MirrorState state, root.LoadState());
  MirrorStatus status = StatusOf(root, state, connection.Describe(), slot);
  if (state.run.empty()) {
    status.problem =
        InvalidInput("the mirror has been dropped; start it again to copy every table anew");
    return status;
  }
  const Result<Lsn> fork = CheckSameServer(connection, server, state);
  status.problem = fork.status();
  if (fork.ok() && state.position != 0) {
    ARROW_ASSIGN_OR_RAISE(const auto members, Publication(connection, state.slot).Tables());
    status.problem = CheckSlot(slot, state) & CheckPublication(members.has_value(), state) &
                     CheckLogHas(state.applied, std::min(*fork, slot.value_or(Slot()).end_of_log));
  }
  if (status.problem.ok() && !status.is_running && !state.failure.empty())
    status.problem = InvalidInput("the last run has failed: ", state.failure);
  return status;
}

Result<std::vector<std::string>> Drop(const Root& root, Database& database) {
  ARROW_ASSIGN_OR_RAISE(MirrorState state, root.LoadState());
  ARROW_ASSIGN_OR_RAISE(Connection connection, Connection::Open(database));
  std::vector<std::string> dropped;
  const auto deadline = std::chrono::steady_clock::now() + kPatienceForSlot;
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const std::optional<Slot> slot, Slot::Find(connection, state.slot));
    if (!slot) break;
    if (!slot->elsewhere.empty())
      return InvalidInput("the mirror is of the database ", slot->elsewhere, "; give its address");
    if (slot->user.empty()) {
      ARROW_RETURN_NOT_OK(DropSlot(connection, state.slot));
      dropped.push_back("slot " + state.slot);
      break;
    }
    if (std::chrono::steady_clock::now() > deadline)
      return Conflict("the mirror is running, as the server's process ", slot->user,
                      "; stop it first");
    ARROW_RETURN_NOT_OK(Pause(milliseconds(100)));
  }
  ARROW_ASSIGN_OR_RAISE(const bool had_publication, Publication(connection, state.slot).Drop());
  if (had_publication) dropped.push_back("publication " + state.slot);
  if (dropped.empty() && !state.run.empty()) {
    Log(LogLevel::kWarning,
        Concat(connection.Describe(), " has no slot ", state.slot, "; if the mirror's database is ",
               "elsewhere, drop it there too, or it goes on keeping WAL"));
  }
  state.run.clear();
  state.tables.clear();
  ARROW_RETURN_NOT_OK(state.Save(root.storage()));
  return dropped;
}

template <typename Work>
auto WithRoot(const std::string& source, const std::string& path, const TableOptions& options,
              const Work& work) {
  return Guarded([&]() -> decltype(work(std::declval<Root&>(), std::declval<Database&>())) {
    ARROW_ASSIGN_OR_RAISE(const Root root, Root::Open(path, options));
    const StopScope scope(options.cancelled);
    Database database{source, options.cancelled};
    return work(root, database);
  });
}

}  // namespace
}  // namespace weir::mirror

namespace weir {

arrow::Result<Mirror> Mirror::Open(const std::string& source, const std::string& root,
                                   const TableOptions& options) {
  ARROW_RETURN_NOT_OK(Guarded([&] { return mirror::CheckAddress(source); }));
  if (root.starts_with("postgres") && root.find("://") != std::string::npos)
    return InvalidInput("the root must be a folder, and not a second database");
  return Mirror(source, root, options);
}

arrow::Status Mirror::Run(const MirrorOptions& options) const {
  return mirror::WithRoot(source_, root_, options_,
                          [&](const mirror::Root& root, mirror::Database&) {
                            return mirror::Run(root, source_, options);
                          });
}

arrow::Result<MirrorStatus> Mirror::GetStatus() const {
  return mirror::WithRoot(source_, root_, options_, mirror::Show);
}

arrow::Result<std::vector<MirrorCheck>> Mirror::Verify() const {
  return mirror::WithRoot(source_, root_, options_, mirror::Verify);
}

arrow::Result<std::vector<std::string>> Mirror::Drop() const {
  return mirror::WithRoot(source_, root_, options_, mirror::Drop);
}

}  // namespace weir
