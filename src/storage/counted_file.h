#pragma once

#include <arrow/io/type_fwd.h>

#include <memory>

namespace weir::inline storage {

// A local file whose opening and reads count in the profile of the job that makes them.
std::shared_ptr<arrow::io::RandomAccessFile> WithReadsCounted(
    std::shared_ptr<arrow::io::RandomAccessFile> file);

}  // namespace weir::inline storage
