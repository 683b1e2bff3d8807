#include "mirror/start.h"

#include "base/hash.h"
#include "base/log.h"
#include "mirror/continuity.h"
#include "mirror/selection.h"
#include "mirror/target.h"

namespace weir::mirror {
namespace {

Status CheckTable(const Root& root, const Target::Setup& setup, const SourceTable& source) {
  if (!source.problem.empty()) return InvalidInput(source.problem);
  ARROW_ASSIGN_OR_RAISE(const Layout layout, Layout::Of(source, {}));
  return Target::Open(root, setup, layout).status();
}

Status CheckTables(const Root& root, Connection& control, const Selection& selection,
                   const MirrorOptions& options, const std::string& publication) {
  constexpr size_t kMostShown = 5;
  ARROW_RETURN_NOT_OK(selection.unmatched);
  ARROW_ASSIGN_OR_RAISE(const auto sources, DescribeTables(control, selection.oids(), publication));
  std::vector<std::string> problems;
  for (const auto& [folder, table] : selection.tables) {
    if (!sources.contains(table.oid)) continue;
    const Status status = CheckTable(root, {folder, table, options}, sources.at(table.oid));
    if (!Is(ErrorKind::kInvalidInput, status)) ARROW_RETURN_NOT_OK(status);
    if (!status.ok()) problems.push_back(Concat(table.full_name(), ": ", status.message(), ". "));
  }
  if (problems.empty()) return Status::OK();
  const size_t count = problems.size();
  problems.resize(std::min(count, kMostShown));
  return InvalidInput("cannot mirror ", count == 1 ? "" : Concat(count, " tables. "),
                      Join(problems, ""), "To leave ", count == 1 ? "it" : "them",
                      " out, name the others in ", Option("tables"));
}

// The options would fail for every table alike.
Status CheckOptionsOfMirror(const Root& root, const MirrorOptions& options) {
  if (options.commit_bytes <= 0 || options.commit_interval.count() <= 0)
    return InvalidInput("the size and the time of a commit must be above 0");
  const auto is_address = [](const std::string& name) {
    return name.find("://") != std::string::npos;
  };
  if (std::ranges::any_of(options.tables, is_address))
    return InvalidInput(Option("tables"), " takes the names of tables, and not an address");
  ARROW_ASSIGN_OR_RAISE(engine::Engine table, root.OpenTable(JoinPath(kStateFolder, "any")));
  return Target(std::move(table), {"", {0, "public", "any"}, options}).CheckOptions();
}

// It says all that is wrong at once, so that one round of changes is enough.
Status CheckFirstRun(const Root& root, Connection& control, const Selection& selection,
                     const MirrorOptions& options, const MirrorState& state) {
  ARROW_ASSIGN_OR_RAISE(std::vector<std::string> needs, UnmetNeedsOfStream(control));
  ARROW_ASSIGN_OR_RAISE(const Rows idle, ListIdleSlots(control));
  if (std::ranges::count(idle, Row{state.slot}) == 0) {
    ARROW_ASSIGN_OR_RAISE(auto more, UnmetNeedsOfSlot(control, options.allow_unlimited_wal));
    std::ranges::move(more, std::back_inserter(needs));
  }
  const Status server = RefuseUnmet(needs);
  Status tables = CheckTables(root, control, selection, options, state.slot);
  if (!server.ok() && !tables.ok())
    return InvalidInput(server.message(), ". It also ", tables.message());
  ARROW_RETURN_NOT_OK(server & tables);
  for (const Row& slot : idle) {
    if (slot[0] == state.slot) continue;
    Log(LogLevel::kWarning,
        Concat(
            "the database keeps WAL for another mirror, which is not running; if that is gone for ",
            "good, run SELECT pg_drop_replication_slot('", slot[0], "'); DROP PUBLICATION ",
            slot[0]));
  }
  return Status::OK();
}

// The state comes first, so that no kill leaves a slot of which nothing knows.
Status CreateSlotAndPublication(const Root& root, Connection& control, const MirrorState& state,
                                bool is_first) {
  ARROW_ASSIGN_OR_RAISE(const std::optional<Slot> slot, Slot::Find(control, state.slot));
  if (slot && !slot->user.empty()) return Conflict("another mirror of these tables is starting");
  ARROW_RETURN_NOT_OK(state.Save(root.storage(), is_first));
  ARROW_RETURN_NOT_OK(Publication(control, state.slot).CreateIfMissing());
  return slot ? Status::OK() : CreateSlot(control, state.slot);
}

}  // namespace

Result<Started> StartStream(const Root& root, Database& database, Connection& control,
                            const MirrorOptions& options) {
  ARROW_RETURN_NOT_OK(CheckOptionsOfMirror(root, options));
  ARROW_ASSIGN_OR_RAISE(const std::optional<MirrorState> found, MirrorState::Load(root.storage()));
  Random& random = *root.context().random;
  MirrorState state = found.value_or(
      MirrorState{.slot = Concat("weir_", Hex32(random.NextBits()), Hex32(random.NextBits())),
                  .selection = {"*"}});
  const bool is_new_run = state.run.empty();
  if (is_new_run) {
    state = {.slot = state.slot,
             .run = random.NextUuid(),
             .selection = state.selection,
             .applied_time = root.context().clock->Now()};
  }
  ARROW_ASSIGN_OR_RAISE(const std::vector<ListedTable> all, ListTables(control));
  const Selection selection =
      Selection::Of(options.tables.empty() ? state.selection : options.tables, all);
  ARROW_RETURN_NOT_OK(state.position == 0 ? CheckFirstRun(root, control, selection, options, state)
                                          : CheckServer(control));

  ARROW_ASSIGN_OR_RAISE(Connection replication,
                        Connection::Open(database, Connection::Kind::kReplication));
  ARROW_ASSIGN_OR_RAISE(const ServerIdentity server, ServerIdentity::Of(replication));
  if (is_new_run) state.server = server;
  ARROW_ASSIGN_OR_RAISE(const Lsn fork, CheckSameServer(replication, server, state));
  if (!options.tables.empty() && options.tables != state.given) {
    if (state.position != 0)
      ARROW_RETURN_NOT_OK(CheckTables(root, control, selection, options, state.slot));
    state.selection = selection.patterns;
    state.given = options.tables;
  }
  if (state.position == 0)
    ARROW_RETURN_NOT_OK(CreateSlotAndPublication(root, control, state, !found));

  Started started;
  const Status streams = Receiver::Start(database, std::move(replication), state.slot, state.slot,
                                         state.position, options.commit_bytes)
                             .Value(&started.receiver);
  if (Is(ErrorKind::kConflict, streams)) return streams;
  // Only now can no other mirror move the slot or the state.
  ARROW_ASSIGN_OR_RAISE(const std::optional<Slot> slot, Slot::Find(control, state.slot));
  ARROW_ASSIGN_OR_RAISE(started.state, root.LoadState());
  ARROW_RETURN_NOT_OK(CheckSlot(slot, started.state) & streams);
  const Slot now = slot.value_or(Slot());
  started.end_of_log = std::min(fork, now.end_of_log);
  ARROW_RETURN_NOT_OK(CheckLogHas(started.state.applied, started.end_of_log));
  if (started.state.position == 0) started.state.position = started.state.applied = now.confirmed;
  started.state.server = server;
  started.state.selection = state.selection;
  started.state.given = state.given;
  return started;
}

}  // namespace weir::mirror
