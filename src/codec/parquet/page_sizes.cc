#include "codec/parquet/page_sizes.h"

#include <parquet/metadata.h>

#include <algorithm>

#include "codec/parquet/pages/page_header.h"

namespace weir::pq {
namespace {

// A decoded dictionary of strings has a pointer, a length and an offset for each.
constexpr int64_t kBytesPerTextEntry = 20;

int64_t DictionaryBytes(const parquet::ColumnChunkMetaData& chunk, int64_t page, int64_t entries) {
  const bool is_bytes = chunk.type() == parquet::Type::BYTE_ARRAY ||
                        chunk.type() == parquet::Type::FIXED_LEN_BYTE_ARRAY;
  return page + (is_bytes ? std::min(entries, page) * kBytesPerTextEntry : 0);
}

// A damaged footer may hold any number.
int64_t Plausible(int64_t number) { return std::clamp<int64_t>(number, 0, int64_t{1} << 40); }

}  // namespace

arrow::io::ReadRange RangeOf(const parquet::ColumnChunkMetaData& chunk) {
  int64_t start = chunk.data_page_offset();
  if (chunk.has_dictionary_page() && chunk.dictionary_page_offset() > 0) {
    start = std::min(start, chunk.dictionary_page_offset());
  }
  return {start, Plausible(chunk.total_compressed_size())};
}

PageSizes BoundPages(const parquet::ColumnChunkMetaData& chunk) {
  PageSizes sizes{.stored = Plausible(chunk.total_compressed_size()),
                  .unpacked = Plausible(chunk.total_uncompressed_size()),
                  .values = Plausible(chunk.num_values())};
  const bool has_dictionary = std::ranges::any_of(chunk.encodings(), [](auto encoding) {
    return encoding == parquet::Encoding::RLE_DICTIONARY ||
           encoding == parquet::Encoding::PLAIN_DICTIONARY;
  });
  if (has_dictionary) sizes.dictionary = DictionaryBytes(chunk, sizes.unpacked, sizes.values);
  return sizes;
}

Result<PageSizes> MeasurePages(arrow::io::RandomAccessFile& file,
                               const parquet::ColumnChunkMetaData& chunk, int64_t most_bytes) {
  const auto [start, length] = RangeOf(chunk);
  if (start < 0 || start > int64_t{1} << 60) return BoundPages(chunk);
  PageSizes sizes;
  const int64_t end = start + std::min(length, most_bytes);
  for (int64_t at = start; at < end;) {
    std::shared_ptr<arrow::Buffer> window;
    const auto peek = [&](int64_t bytes) -> Result<std::string_view> {
      ARROW_ASSIGN_OR_RAISE(window, file.ReadAt(at, std::min(bytes, end - at)));
      return std::string_view(*window);
    };
    ARROW_ASSIGN_OR_RAISE(const std::optional<PageHeader> page, PageHeader::Read(peek));
    if (!page || page->stored_bytes > end - at - page->own_bytes) return BoundPages(chunk);
    at += page->own_bytes + page->stored_bytes;
    sizes.stored = std::max<int64_t>(sizes.stored, page->stored_bytes);
    sizes.unpacked = std::max<int64_t>(sizes.unpacked, page->unpacked_bytes);
    sizes.values = std::max<int64_t>(sizes.values, page->values);
    if (page->type == parquet::PageType::DICTIONARY_PAGE) {
      sizes.dictionary = DictionaryBytes(chunk, page->unpacked_bytes, page->values);
    }
  }
  return sizes;
}

}  // namespace weir::pq
