#pragma once

#include "mirror/root.h"

// Whether a server can give a mirror every change that it lacks, and how far behind that is.
namespace weir::mirror {

// Fails for another server or database than the mirror's. Gives the position up to which their logs
// are the same.
Result<Lsn> CheckSameServer(Connection& replication, const ServerIdentity& server,
                            const MirrorState& state);

// The state must have been loaded after the slot was looked up.
Status CheckSlot(const std::optional<Slot>& slot, const MirrorState& state);
Status CheckPublication(bool is_intact, const MirrorState& state);
// For a position that the mirror has reached. `end` is that of the log that it has followed.
Status CheckLogHas(Lsn position, Lsn end);

// A name for a slot that lasts only as long as its session.
std::string TemporarySlotOf(const Root& root, const std::string& own_slot);

MirrorStatus StatusOf(const Root& root, const MirrorState& state, std::string source,
                      const std::optional<Slot>& slot);

}  // namespace weir::mirror
