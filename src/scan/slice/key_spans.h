#pragma once

#include "scan/slice/base_file.h"

namespace weir::scan {

// The rows of a base file that may have given keys, by the bounds of its row groups and pages. The
// file must outlive this.
class KeySpans {
 public:
  KeySpans(const BaseFile& file, arrow::MemoryPool* pool);

  Status Require(const arrow::ArrayData& keys);

  // In order.
  std::vector<pq::RowSpan> Spans() const;

 private:
  struct RowGroup {
    pq::BoundedSpan whole;
    std::vector<pq::BoundedSpan> pages;  // Found when a key is within its bounds.
    std::vector<bool> is_required;       // By page.
  };

  const BaseFile& file_;
  arrow::MemoryPool* pool_;
  std::vector<RowGroup> row_groups_;
};

}  // namespace weir::scan
