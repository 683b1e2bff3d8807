#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <memory>

namespace weir {

// A part of `file` as a file of its own. Nothing is read until it is asked for.
std::shared_ptr<arrow::io::RandomAccessFile> FileRange(
    std::shared_ptr<arrow::io::RandomAccessFile> file, int64_t offset, int64_t size);

}  // namespace weir
