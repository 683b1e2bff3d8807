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
  int64_t rows_before = 0;    // That its pages have before those that are wanted.
  int64_t decoded_bytes = 0;  // All of its values, as far as the footer tells.
  int64_t held_bytes = 0;     // What its reader holds all along: a page and a dictionary a leaf.
  int64_t passing_bytes = 0;  // What it holds besides, while it decodes a page.
  int64_t largest_block = 0;  // The most that any one of these takes.
};

// Gives so many more rows of a column. The decoder's batch size must have been set to that.
using ColumnReader = std::function<Result<ColumnPtr>(int64_t rows)>;

// One that reads any column.
Result<ColumnReader> OpenWithArrow(const ParquetSource& source, int row_group,
                                   const ColumnToRead& column);

// A quicker one, or none if the footer shows that the column is not of the usual kind. It may yet
// fail with UnusualPage.
Result<ColumnReader> OpenUsualColumn(const ParquetSource& source, int row_group,
                                     const ColumnToRead& column);

}  // namespace weir::pq
