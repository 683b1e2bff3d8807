#pragma once

#include "scan/snapshot.h"

namespace weir::scan {

// The first action that has changed the table's rows or columns since a user's time, such as
// "commit 20250101120000000". Empty if there is none. If the time is a write's instant, that write
// and those that completed before it do not count.
Result<std::string> FirstChangeSince(const Context& context, const Snapshot& latest,
                                     const std::string& time);

}  // namespace weir::scan
