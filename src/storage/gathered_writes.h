#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <memory>

namespace weir {

// Passes small writes on together. Unlike Arrow's buffered stream, it does not close `sink` when it
// is destroyed, which would publish half a file.
std::shared_ptr<arrow::io::OutputStream> GatherSmallWrites(
    std::shared_ptr<arrow::io::OutputStream> sink, arrow::MemoryPool* pool);

}  // namespace weir
