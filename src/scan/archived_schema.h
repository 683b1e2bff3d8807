#pragma once

#include "scan/snapshot.h"

namespace weir::scan {

// For a snapshot of a past whose commits have all been archived: the Avro schema of the last of
// them. Empty if the archive has none.
Result<std::string> ArchivedSchemaOf(const Context& context, const Snapshot& past);

}  // namespace weir::scan
