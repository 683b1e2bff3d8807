#pragma once

#include "base/errors.h"

namespace weir {

// Call it before any use of Arrow compute. Loading the kernels changes a registry that Arrow reads
// without a lock, and takes milliseconds that most commands are spared. Thread-safe.
Status LoadKernels();

}  // namespace weir
