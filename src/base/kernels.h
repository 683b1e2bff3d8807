#pragma once

#include "base/errors.h"

namespace weir::inline base {

// Loading the kernels changes a registry that Arrow reads without a lock, also from within Parquet.
// So making a `Context` loads them, before any work can run. Call it before a use of Arrow compute
// too, which may have no context, and must hear of a failure. Thread-safe.
Status LoadKernels();

}  // namespace weir::inline base
