#pragma once

#include <arrow/type_fwd.h>
#include <parquet/type_fwd.h>

#include <memory>
#include <vector>

#include "base/executor.h"
#include "spine/chunk.h"

namespace parquet::arrow {
class FileReader;
}

namespace weir {

// One top-level column of one row group, and what reading it takes.
struct ColumnPlan {
  std::shared_ptr<arrow::Field> field;
  std::vector<int> leaves;
  int64_t rows_before = 0;    // That its pages have before those that are wanted.
  int64_t decoded_bytes = 0;  // All of its values, as far as the footer tells.
  int64_t held_bytes = 0;     // What its reader holds all along: a page and a dictionary a leaf.
  int64_t passing_bytes = 0;  // What it holds besides, while it decodes a page.
  int64_t largest_block = 0;  // The most that any one of these takes.
};

struct RowGroupPlan {
  int index = 0;
  int64_t rows = 0;
  int64_t batch_rows = 0;  // No batch crosses a multiple of this.
};

// Decodes the columns side by side into chunks of about `batch_bytes`, however the size of the rows
// varies. Only one such stream of a file may be read at a time, and the file must outlive it.
std::unique_ptr<ChunkStream> DecodeColumns(parquet::arrow::FileReader& file, RowGroupPlan row_group,
                                           std::vector<ColumnPlan> columns, int64_t batch_bytes,
                                           Executor& executor);

}  // namespace weir
