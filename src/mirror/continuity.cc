#include "mirror/continuity.h"

#include "base/hash.h"

namespace weir::mirror {

namespace {

Status CannotGoOn(std::string_view what) {
  return MakeError(
      ErrorKind::kHistoryGone,
      Concat(what, ", so the mirror cannot go on without a gap; run ", CallTo("mirror --drop"),
             ", and start it again, which copies every table anew"));
}

}  // namespace

Result<Lsn> CheckSameServer(Connection& replication, const ServerIdentity& server,
                            const MirrorState& state) {
  if (server.system != state.server.system || server.database != state.server.database) {
    return InvalidInput(
        replication.Describe(), " is another ",
        server.system != state.server.system ? "server" : "database",
        " than these tables are a mirror of; correct the address, or to mirror this ",
        "one from now on, run ", CallTo("mirror --drop"), " with the old address first");
  }
  return server.timeline == state.server.timeline
             ? UINT64_MAX
             : EndOfTimeline(replication, server, state.server.timeline);
}

Status CheckSlot(const std::optional<Slot>& slot, const MirrorState& state) {
  if (!slot) return CannotGoOn(Concat("the slot ", state.slot, " is gone, as after a failover"));
  if (slot->is_lost) {
    return CannotGoOn(Concat("the server has given up the slot ", state.slot,
                             ", as it does once that holds more than max_slot_wal_keep_size"));
  }
  if (state.position == 0 || slot->confirmed <= state.position) return Status::OK();
  return CannotGoOn(Concat("the slot ", state.slot, " is at ", LsnToText(slot->confirmed),
                           ", past the mirror's ", LsnToText(state.position),
                           ", as when the tables are from a backup or another client has used it"));
}

Status CheckPublication(bool is_intact, const MirrorState& state) {
  if (is_intact) return Status::OK();
  return CannotGoOn(Concat("the publication ", state.slot, " has been dropped or altered"));
}

Status CheckLogHas(Lsn position, Lsn end) {
  if (position <= end) return Status::OK();
  return CannotGoOn(Concat("the tables have changes up to ", LsnToText(position),
                           " that the server no longer has, as after a restore or a failover"));
}

std::string TemporarySlotOf(const Root& root, const std::string& own_slot) {
  return Concat(own_slot, "_", Hex32(root.context().random->NextBits()));
}

MirrorStatus StatusOf(const Root& root, const MirrorState& state, std::string source,
                      const std::optional<Slot>& slot) {
  MirrorStatus status{
      .source = std::move(source), .slot = state.slot, .position = LsnToText(state.applied)};
  for (const auto& [folder, table] : state.tables)
    status.tables.emplace_back(table.shown).path = root.storage().Describe(folder);
  if (slot) {
    status.is_running = !slot->user.empty();
    status.lag_bytes =
        static_cast<int64_t>(slot->end_of_log - std::min(state.position, slot->end_of_log));
    status.retained_wal_bytes = slot->retained_bytes;
    status.safe_wal_bytes = slot->safe_bytes;
  }
  const TimePoint now = root.context().clock->Now();
  if (!slot || slot->end_of_log > state.applied)
    status.lag_seconds = SecondsBetween(state.applied_time, now);
  for (const auto& [folder, table] : state.tables) {
    if (table.shown.state == MirroredTable::State::kCopying)
      status.lag_seconds = std::max(status.lag_seconds, SecondsBetween(table.behind_since, now));
  }
  return status;
}

}  // namespace weir::mirror
