#pragma once

#include "scan/snapshot.h"
#include "weir/table.h"

namespace weir {

// Takes no lock. Beside writers, what it finds may only be the snapshot going out of date.
Result<CheckResult> CheckSoundness(const Context& context, Snapshot snapshot);

}  // namespace weir
