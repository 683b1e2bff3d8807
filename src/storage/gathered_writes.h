#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <functional>
#include <memory>

#include "base/errors.h"

namespace weir {

using FileMaker = std::function<Result<std::shared_ptr<arrow::io::OutputStream>>()>;

// Passes small writes on together, to a file that is made only once there is something to pass.
// Unlike Arrow's buffered stream, it does not close the file when it is destroyed, which would
// publish half of it.
std::shared_ptr<arrow::io::OutputStream> GatherSmallWrites(FileMaker make, arrow::MemoryPool* pool);

}  // namespace weir
