#include "mirror/start.h"

#include "base/hash.h"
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
Status CheckWriteOptions(const Root& root, const MirrorOptions& options) {
  if (options.commit_bytes <= 0 || options.commit_interval.count() <= 0)
    return InvalidInput("the size and the time of a commit must be above 0");
  ARROW_ASSIGN_OR_RAISE(engine::Engine table, root.OpenTable(JoinPath(kStateFolder, "any")));
  return Target(std::move(table), {"", {0, "public", "any"}, options}).CheckOptions();
}

// The state comes first, so that no kill leaves a slot of which nothing knows.
Status CreateSlotAndPublication(const Root& root, Connection& control, const MirrorState& state,
                                bool is_first, const MirrorOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const std::optional<Slot> slot, Slot::Find(control, state.slot));
  if (!slot) ARROW_RETURN_NOT_OK(CheckCanCreateSlot(control, options.allow_unlimited_wal));
  if (slot && !slot->user.empty()) return Conflict("another mirror of these tables is starting");
  ARROW_RETURN_NOT_OK(state.Save(root.storage(), is_first));
  ARROW_RETURN_NOT_OK(Publication(control, state.slot).CreateIfMissing());
  return slot ? Status::OK() : CreateSlot(control, state.slot);
}

}  // namespace

Result<Started> StartStream(const Root& root, Database& database, Connection& control,
                            const MirrorOptions& options) {
  ARROW_RETURN_NOT_OK(CheckWriteOptions(root, options) & CheckServer(control));
  ARROW_ASSIGN_OR_RAISE(Connection replication,
                        Connection::Open(database, Connection::Kind::kReplication));
  ARROW_ASSIGN_OR_RAISE(const ServerIdentity server, ServerIdentity::Of(replication));
  ARROW_ASSIGN_OR_RAISE(const std::optional<MirrorState> found, MirrorState::Load(root.storage()));
  Random& random = *root.context().random;
  MirrorState state = found.value_or(
      MirrorState{.slot = Concat("weir_", Hex32(random.NextBits()), Hex32(random.NextBits())),
                  .selection = {"*"}});
  if (state.run.empty()) {
    state = {.slot = state.slot,
             .run = random.NextUuid(),
             .server = server,
             .selection = state.selection,
             .applied_time = root.context().clock->Now()};
  }
  ARROW_ASSIGN_OR_RAISE(const Lsn fork, CheckSameServer(replication, server, state));

  ARROW_ASSIGN_OR_RAISE(const std::vector<ListedTable> all, ListTables(control));
  const Selection selection =
      Selection::Of(options.tables.empty() ? state.selection : options.tables, all);
  const bool is_new = options.tables != state.given && !options.tables.empty();
  if (state.position == 0 || is_new) {
    ARROW_RETURN_NOT_OK(CheckTables(root, control, selection, options, state.slot));
    state.selection = selection.patterns;
    if (is_new) state.given = options.tables;
  }
  if (state.position == 0)
    ARROW_RETURN_NOT_OK(CreateSlotAndPublication(root, control, state, !found, options));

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
