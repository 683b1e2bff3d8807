#include "base/kernels.h"

#include <arrow/compute/initialize.h>

namespace weir::inline base {

Status LoadKernels() {
  static const Status loaded = arrow::compute::Initialize();
  return loaded;
}

}  // namespace weir::inline base
