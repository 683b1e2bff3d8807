#pragma once

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/io/interfaces.h>

#include "fuzz.h"
#include "hudi/log/delete_block.h"

namespace weir::fuzz {

// Reads to the end, in chunks so small that records are cut off by windows.
inline Status DrainDeletes(const std::shared_ptr<arrow::io::RandomAccessFile>& file,
                           const hudi::LogBlock& block, const arrow::DataTypeVector& ordering) {
  constexpr int64_t kChunkRows = 3;
  ARROW_ASSIGN_OR_RAISE(const auto deletes, hudi::ReadDeleteBlock(file, block, ordering, kChunkRows,
                                                                  arrow::default_memory_pool()));
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const std::optional<Chunk> chunk, deletes->Next());
    if (!chunk) return Status::OK();
    for (const ColumnPtr& column : *chunk) {
      RequireOk(arrow::MakeArray(column)->ValidateFull());
      Require(column->length == chunk->front()->length, "the columns differ in length");
    }
  }
}

}  // namespace weir::fuzz
