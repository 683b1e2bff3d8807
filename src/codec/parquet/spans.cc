#include "codec/parquet/spans.h"

#include <parquet/metadata.h>
#include <parquet/page_index.h>
#include <parquet/properties.h>

#include "codec/parquet/page_sizes.h"

namespace weir::pq {
namespace {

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
  // Call it only for a leaf for which PagesOf gives pages.
  std::shared_ptr<parquet::ColumnIndex> BoundsOf(int leaf) const {
    return index_->GetColumnIndex(leaf);
  }

 private:
  parquet::ReaderProperties properties_;
  std::unique_ptr<parquet::RowGroupMetaData> row_group_;
  std::shared_ptr<parquet::PageIndexReader> of_file_;
  std::shared_ptr<parquet::RowGroupPageIndexReader> index_;
};

}  // namespace

std::vector<BoundedSpan> BoundsOfPages(arrow::io::RandomAccessFile& file,
                                       const std::shared_ptr<parquet::FileMetaData>& metadata,
                                       int row_group, int leaf) {
  const RowGroupIndex index(file, metadata, row_group);
  const std::vector<parquet::PageLocation> pages = index.PagesOf(leaf);
  const auto bounds = pages.empty() ? nullptr : index.BoundsOf(leaf);
  if (bounds == nullptr || bounds->null_pages().size() + 1 != pages.size()) return {};
  std::vector<BoundedSpan> spans(pages.size() - 1);
  for (size_t i = 0; i < spans.size(); ++i) {
    spans[i].span = {row_group, pages[i].first_row_index,
                     pages[i + 1].first_row_index - pages[i].first_row_index};
    if (!bounds->null_pages()[i])
      spans[i].bounds = {bounds->encoded_min_values().at(i), bounds->encoded_max_values().at(i)};
  }
  return spans;
}

std::vector<ChunkCut> CutChunks(arrow::io::RandomAccessFile& file,
                                const std::shared_ptr<parquet::FileMetaData>& metadata,
                                const RowSpan& span, const std::vector<int>& leaves) {
  const RowGroupIndex index(file, metadata, span.row_group);
  std::vector<ChunkCut> cuts;
  for (const int leaf : leaves) {
    const std::vector<parquet::PageLocation> pages = index.PagesOf(leaf);
    if (pages.empty()) return {};
    const auto first =
        std::ranges::upper_bound(pages, span.first, {}, &parquet::PageLocation::first_row_index) -
        1;
    const auto end = std::ranges::lower_bound(pages, span.first + span.rows, {},
                                              &parquet::PageLocation::first_row_index);
    const arrow::io::ReadRange whole = index.WholeOf(leaf);
    cuts.push_back({.whole = whole,
                    .dictionary = {whole.offset, pages[0].offset - whole.offset},
                    .pages = {first->offset, end->offset - first->offset},
                    .rows_before = span.first - first->first_row_index});
  }
  return cuts;
}

Result<PositionalFile::BufferPtr> CutFile::ReadRange(int64_t at, int64_t size) {
  const auto cut = std::ranges::find_if(
      cuts_, [at](const ChunkCut& each) { return each.whole.Contains({at, 1}); });
  if (cut == cuts_.end()) return file_->ReadAt(at, size);
  arrow::BufferVector parts;
  int64_t skipped = at - cut->whole.offset;
  for (const arrow::io::ReadRange& kept : {cut->dictionary, cut->pages}) {
    if (const int64_t bytes = std::min(size, kept.length - skipped); bytes > 0) {
      ARROW_ASSIGN_OR_RAISE(parts.emplace_back(), file_->ReadAt(kept.offset + skipped, bytes));
      size -= bytes;
    }
    skipped = std::max<int64_t>(skipped - kept.length, 0);
  }
  return parts.size() == 1 ? parts[0] : arrow::ConcatenateBuffers(parts);
}

}  // namespace weir::pq
