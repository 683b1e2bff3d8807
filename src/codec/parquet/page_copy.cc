#include "codec/parquet/page_copy.h"

#include "base/hash.h"
#include "codec/parquet/row_group_index.h"

namespace weir::pq {
namespace {

// What the page index says of each page of a chunk.
class PageFacts {
 public:
  PageFacts(const RowGroupIndex& index, const parquet::ColumnChunkMetaData& chunk,
            const parquet::ColumnDescriptor& leaf, int number)
      : leaf_(leaf), bounds_(index.BoundsOf(number)), offsets_(index.OffsetsOf(number)) {
    const auto sizes = chunk.size_statistics();
    is_plain_column_ = leaf.max_repetition_level() == 0 && leaf.max_definition_level() == 1 &&
                       sizes != nullptr && sizes->definition_level_histogram.size() == 2 &&
                       sizes->definition_level_histogram[0] == 0;
  }

  // Without bounds, it does not count nulls either.
  bool Suffice(bool needs_bounds) const {
    return bounds_ != nullptr || (is_plain_column_ && !needs_bounds);
  }

  void Describe(size_t number, StoredPage& page) const {
    page.sizes = *parquet::SizeStatistics::Make(&leaf_);
    if (page.sizes.unencoded_byte_array_data_bytes)
      page.sizes.unencoded_byte_array_data_bytes =
          offsets_->unencoded_byte_array_data_bytes().at(number);
    if (bounds_ == nullptr) {
      page.statistics.set_null_count(0);
      page.sizes.definition_level_histogram = {0, page.header.values};
      return;
    }
    page.statistics.set_null_count(bounds_->null_counts().at(number));
    if (!bounds_->null_pages().at(number)) {
      page.statistics.set_min(bounds_->encoded_min_values().at(number));
      page.statistics.set_max(bounds_->encoded_max_values().at(number));
    }
    const auto fill = [number](std::vector<int64_t>& own, const std::vector<int64_t>& of_all) {
      for (size_t level = 0; level < own.size(); ++level)
        own[level] = of_all.at((number * own.size()) + level);
    };
    fill(page.sizes.definition_level_histogram, bounds_->definition_level_histograms());
    fill(page.sizes.repetition_level_histogram, bounds_->repetition_level_histograms());
  }

 private:
  const parquet::ColumnDescriptor& leaf_;
  std::shared_ptr<parquet::ColumnIndex> bounds_;
  std::shared_ptr<parquet::OffsetIndex> offsets_;
  bool is_plain_column_;  // It is not nested, and has no nulls.
};

// A chunk's pages that use its dictionary come before those that do not.
size_t PagesWithDictionary(const parquet::ColumnChunkMetaData& chunk) {
  for (const parquet::PageEncodingStats& pages : chunk.encoding_stats()) {
    if (pages.page_type == parquet::PageType::DATA_PAGE &&
        pages.encoding == parquet::Encoding::RLE_DICTIONARY)
      return pages.count;
  }
  return 0;
}

// A copy of damage would outlive the file from which it could be mended.
StoredPage VerifiedPage(std::shared_ptr<arrow::Buffer> stored) {
  const std::string_view bytes(*stored);
  const std::optional<PageHeader> header =
      OrThrow(PageHeader::Read([&](int64_t) { return bytes; }));
  if (!header || !bytes.starts_with(header->Serialize()) ||
      header->checksum != Crc32(bytes.substr(header->own_bytes))) {
    OrThrow(Corrupt("a page does not match its checksum; restore the file from a backup"));
  }
  return {*header, std::move(stored)};  // NOLINT(*-optional-access)
}

CopiedPages ReadPages(const ParquetFile& file, const RowSpan& span, int leaf,
                      const ChunkEncoding& encoding, bool takes_dictionary) {
  const RowGroupIndex index(file.file(), file.shared_metadata(), span.row_group);
  const auto chunk = file.metadata().RowGroup(span.row_group)->ColumnChunk(leaf);
  const std::vector<parquet::PageLocation> pages = index.PagesOf(leaf);
  if (pages.empty() || chunk->compression() != encoding.codec) return {};
  const PageFacts facts(index, *chunk, *file.metadata().schema()->Column(leaf), leaf);
  if (!facts.Suffice(encoding.has_bounds)) return {};

  constexpr auto kRow = &parquet::PageLocation::first_row_index;
  takes_dictionary &= span.rows == pages.back().first_row_index;
  const size_t begin =
      std::max<size_t>(std::ranges::lower_bound(pages, span.first, {}, kRow) - pages.begin(),
                       takes_dictionary ? 0 : PagesWithDictionary(*chunk));
  const size_t end =
      std::ranges::upper_bound(pages, span.first + span.rows, {}, kRow) - pages.begin() - 1;
  if (begin >= end) return {};

  const int64_t start = takes_dictionary ? index.WholeOf(leaf).offset : pages[begin].offset;
  const auto all = OrThrow(file.file().ReadAt(start, pages[end].offset - start));
  const auto page_between = [&](int64_t from, int64_t to) {
    return VerifiedPage(OrThrow(arrow::SliceBufferSafe(all, from - start, to - from)));
  };
  CopiedPages copied{{span.row_group, pages[begin].first_row_index,
                      pages[end].first_row_index - pages[begin].first_row_index}};
  if (start < pages[begin].offset) copied.stored.dictionary = page_between(start, pages[0].offset);
  for (size_t i = begin; i < end; ++i) {
    StoredPage& page =
        copied.stored.pages.emplace_back(page_between(pages[i].offset, pages[i + 1].offset));
    page.rows = pages[i + 1].first_row_index - pages[i].first_row_index;
    facts.Describe(i, page);
  }
  return copied;
}

}  // namespace

Result<CopiedPages> ReadPagesToCopy(const ParquetFile& file, const RowSpan& span, int leaf,
                                    const ChunkEncoding& encoding, bool takes_dictionary) {
  WEIR_ASSERT(file.has_checksums());
  ARROW_RETURN_NOT_OK(file.VerifyPageIndex());
  return Guarded([&]() -> Result<CopiedPages> {
    return ReadPages(file, span, leaf, encoding, takes_dictionary);
  });
}

}  // namespace weir::pq
