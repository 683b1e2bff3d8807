#pragma once

#include <arrow/buffer.h>
#include <parquet/size_statistics.h>
#include <parquet/statistics.h>

#include <optional>
#include <vector>

#include "codec/parquet/pages/page_header.h"

namespace weir::pq {

// A page as a file has it, and what the page index says of it.
struct StoredPage {
  PageHeader header;
  std::shared_ptr<arrow::Buffer> bytes;  // With the header.
  // These are only of a data page.
  int64_t rows = 0;
  parquet::EncodedStatistics statistics;
  parquet::SizeStatistics sizes;
};

// Data pages of one column chunk that follow each other.
struct StoredPages {
  std::optional<StoredPage> dictionary;  // Only with all of the chunk's pages.
  std::vector<StoredPage> pages;
};

}  // namespace weir::pq
