#pragma once

#include <parquet/metadata.h>
#include <parquet/page_index.h>

#include "codec/parquet/page_sizes.h"

namespace weir::pq {

// The page index of one row group. It throws what fails.
class RowGroupIndex {
 public:
  RowGroupIndex(arrow::io::RandomAccessFile& file,
                const std::shared_ptr<parquet::FileMetaData>& metadata, int row_group)
      : row_group_(metadata->RowGroup(row_group)),
        of_file_(parquet::PageIndexReader::Make(&file, metadata, properties_)),
        index_(of_file_->RowGroup(row_group)) {}

  // The chunk's data pages, and then one for its end. None unless they fill it in order.
  std::vector<parquet::PageLocation> PagesOf(int leaf) const {
    const auto offsets = index_ != nullptr ? index_->GetOffsetIndex(leaf) : nullptr;
    if (offsets == nullptr || offsets->page_locations().empty()) return {};
    std::vector<parquet::PageLocation> pages = offsets->page_locations();
    const arrow::io::ReadRange whole = WholeOf(leaf);
    if (whole.offset < 0 || pages[0].offset < whole.offset || pages[0].offset > int64_t{1} << 60 ||
        pages[0].first_row_index != 0)
      return {};
    pages.push_back({whole.offset + whole.length, 0, row_group_->num_rows()});
    for (size_t i = 1; i < pages.size(); ++i) {
      const parquet::PageLocation& before = pages[i - 1];
      if (before.compressed_page_size <= 0 ||
          pages[i].offset != before.offset + before.compressed_page_size ||
          pages[i].first_row_index <= before.first_row_index) {
        return {};
      }
    }
    return pages;
  }

  arrow::io::ReadRange WholeOf(int leaf) const { return RangeOf(*row_group_->ColumnChunk(leaf)); }
  // Call these only for a leaf for which PagesOf gives pages.
  std::shared_ptr<parquet::ColumnIndex> BoundsOf(int leaf) const {
    return index_->GetColumnIndex(leaf);
  }

  std::shared_ptr<parquet::OffsetIndex> OffsetsOf(int leaf) const {
    return index_->GetOffsetIndex(leaf);
  }

 private:
  parquet::ReaderProperties properties_;
  std::unique_ptr<parquet::RowGroupMetaData> row_group_;
  std::shared_ptr<parquet::PageIndexReader> of_file_;
  std::shared_ptr<parquet::RowGroupPageIndexReader> index_;
};

}  // namespace weir::pq
