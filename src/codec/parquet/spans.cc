#include "codec/parquet/spans.h"

#include <parquet/metadata.h>
#include <parquet/page_index.h>
#include <parquet/properties.h>

#include "codec/parquet/page_sizes.h"
#include "codec/parquet/row_group_index.h"

namespace weir::pq {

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
