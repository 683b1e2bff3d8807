#pragma once

#include <arrow/io/type_fwd.h>
#include <parquet/type_fwd.h>

#include <functional>
#include <memory>
#include <vector>

#include "base/errors.h"
#include "columns/arrays.h"

namespace parquet::arrow {
class FileReader;
}

namespace weir::pq {

// An open file, as the readers of its columns need it. All of it must outlive them.
struct ParquetSource {
  parquet::arrow::FileReader* decoder;
  std::shared_ptr<arrow::io::RandomAccessFile> bytes;  // What the decoder reads.
  int64_t buffer_bytes;                                // For each leaf.
  arrow::MemoryPool* pool;
};

// One top-level column of one row group, and what reading it takes.
struct ColumnToRead {
  std::shared_ptr<arrow::Field> field;
  std::vector<int> leaves;
  int64_t rows_before = 0;    // Rows of its pages that precede the wanted ones.
  int64_t decoded_bytes = 0;  // All of its values, as far as the footer tells.
  int64_t held_bytes = 0;     // What its reader holds all along: a page and a dictionary a leaf.
  int64_t passing_bytes = 0;  // What it holds besides, while it decodes a page.
  int64_t largest_block = 0;  // The largest single allocation of its reader.
};

// Gives so many more rows of a column. The decoder's batch size must have been set to that.
using ColumnReader = std::function<Result<ColumnPtr>(int64_t rows)>;

// Opens a reader that takes any column.
Result<ColumnReader> OpenWithArrow(const ParquetSource& source, int row_group,
                                   const ColumnToRead& column);

// Opens our own quicker reader, which may yet fail with UnusualPage. Empty if the footer shows that
// the column is not of the usual kind.
Result<ColumnReader> OpenUsualColumn(const ParquetSource& source, int row_group,
                                     const ColumnToRead& column);

}  // namespace weir::pq
