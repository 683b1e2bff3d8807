#pragma once

#include "mirror/postgres/receiver.h"
#include "mirror/root.h"

namespace weir::mirror {

// A mirror that has its slot, which no other can use meanwhile.
struct Started {
  MirrorState state;
  std::unique_ptr<Receiver> receiver;
  Lsn end_of_log = 0;  // No table can have changes beyond it, unless the server has lost those.
};

// Checks the server, creates the slot and the publication if this is the first run, and starts the
// stream. It creates nothing if a table that is named for the first time cannot be mirrored.
Result<Started> StartStream(const Root& root, Database& database, Connection& control,
                            const MirrorOptions& options);

}  // namespace weir::mirror
