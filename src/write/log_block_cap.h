#pragma once

#include "base/options.h"

namespace weir {

// The most bytes of records that one append buffers, and so the largest block that it writes:
//   min(configured, max(16 MiB, budget x 0.4 / threads x fraction))
// or the configured size if the budget is kUnlimitedMemory.
int64_t LogBlockCap(const Tuning& tuning, int64_t budget_bytes, int threads);

}  // namespace weir
