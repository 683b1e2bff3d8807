#pragma once

#include <arrow/io/interfaces.h>

#include <cstdint>

#include "base/errors.h"

namespace parquet {
class ColumnChunkMetaData;
}

namespace weir::pq {

// The largest pages of a column chunk. A reader holds a page whole, so these say what it needs.
struct PageSizes {
  int64_t stored = 0;      // The largest page as it is in the file.
  int64_t unpacked = 0;    // The largest page once it is decompressed.
  int64_t dictionary = 0;  // The dictionary once it is decoded.
  int64_t values = 0;      // The most values in a page.
};

// Where the chunk lies in its file.
arrow::io::ReadRange RangeOf(const parquet::ColumnChunkMetaData& chunk);

// Upper bounds, from the footer alone.
PageSizes BoundPages(const parquet::ColumnChunkMetaData& chunk);

// Exact sizes, from the page headers in the chunk's first `most_bytes`. For headers that it cannot
// read it gives the bounds, and leaves it to the real reader to say what is wrong.
Result<PageSizes> MeasurePages(arrow::io::RandomAccessFile& file,
                               const parquet::ColumnChunkMetaData& chunk,
                               int64_t most_bytes = INT64_MAX);

}  // namespace weir::pq
