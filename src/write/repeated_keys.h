#pragma once

#include "write/intake.h"
#include "write/write_request.h"

namespace weir {

// An upsert's later row replaces an earlier one. The rows of an append or an overwrite are all
// meant to be in the table, so this fails if only their order would choose between two that differ.
Status CheckRepeatedKeys(const Context& context, const Snapshot& snapshot,
                         const WriteRequest& request, const SortedInput& input);

}  // namespace weir
