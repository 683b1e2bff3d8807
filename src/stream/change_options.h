#pragma once

#include "scan/snapshot.h"
#include "weir/ingest.h"

namespace weir::stream {

// What a table that mirrors changes must be like. It refuses one that is not.
Result<TableOptions> OptionsForChanges(TableOptions given, const std::optional<Snapshot>& stored,
                                       const IngestOptions& options);

}  // namespace weir::stream
