#include "format/parquet_pages.h"

#include <arrow/io/interfaces.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <array>

namespace weir {
namespace {

// A decoded dictionary of strings has a pointer, a length and an offset for each.
constexpr int64_t kBytesPerTextEntry = 20;

// The types of Thrift's compact protocol that a page header has.
enum ThriftType : uint8_t {
  kStop = 0,
  kTrue = 1,
  kFalse = 2,
  kInt16 = 4,
  kInt32 = 5,
  kInt64 = 6,
  kBinary = 8,
  kStruct = 12,
};

struct PageHeader {
  bool is_dictionary = false;
  int64_t unpacked = -1;
  int64_t stored = -1;
  int64_t values = 0;
};

// Arrow tells a page's size only by reading the page. After a failure it yields zeros.
class HeaderReader {
 public:
  HeaderReader(arrow::io::RandomAccessFile& file, int64_t at, int64_t end)
      : file_(file), at_(at), end_(end) {}

  bool at_end() const { return at_ >= end_; }
  bool ok() const { return ok_; }
  const Status& io() const { return io_; }

  // Leaves the reader at the next page.
  PageHeader NextPage() {
    PageHeader header;
    ReadStruct(0, header);
    ok_ = ok_ && header.unpacked >= 0 && header.values >= 0;
    Skip(header.stored);
    return header;
  }

 private:
  // Fields 1 to 3 of a header are its type and sizes. Field 1 of the struct in it counts values.
  void ReadStruct(int depth, PageHeader& header) {
    constexpr int kDictionaryPage = 2;
    constexpr int kMostDepth = 8;
    ok_ = ok_ && depth < kMostDepth;
    for (int64_t field = 0; ok_;) {
      const uint8_t tag = Byte();
      const int type = tag & 0xF;
      if (type == kStop) return;
      field = tag >> 4 == 0 ? Signed() : field + (tag >> 4);
      if (type == kStruct) {
        ReadStruct(depth + 1, header);
      } else if (type == kBinary) {
        Skip(static_cast<int64_t>(Unsigned()));
      } else if (type == kInt16 || type == kInt32 || type == kInt64) {
        const int64_t number = static_cast<int32_t>(Signed());
        if (depth == 0 && field == 1) header.is_dictionary = number == kDictionaryPage;
        if (depth == 0 && field == 2) header.unpacked = number;
        if (depth == 0 && field == 3) header.stored = number;
        if (depth == 1 && field == 1) header.values = number;
      } else if (type != kTrue && type != kFalse) {
        ok_ = false;
      }
    }
  }

  uint8_t Byte() {
    if (ok_ && at_ >= window_start_ + window_size_) {
      const auto read = file_.ReadAt(at_, std::ssize(window_), window_.data());
      io_ &= read.status();
      window_start_ = at_;
      window_size_ = std::min(read.ValueOr(0), end_ - at_);
      ok_ = window_size_ > 0;
    }
    return ok_ ? window_[at_++ - window_start_] : 0;
  }

  uint64_t Unsigned() {
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint8_t byte = Byte();
      number |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) break;
    }
    return number;
  }

  int64_t Signed() {
    const uint64_t zigzag = Unsigned();
    return static_cast<int32_t>(zigzag >> 1 ^ -(zigzag & 1));
  }

  void Skip(int64_t bytes) {
    ok_ = ok_ && bytes >= 0 && bytes <= end_ - at_;
    if (ok_) at_ += bytes;
  }

  arrow::io::RandomAccessFile& file_;
  int64_t at_;
  int64_t end_;
  bool ok_ = true;
  Status io_;
  std::array<uint8_t, 256> window_{};
  int64_t window_start_ = 0;
  int64_t window_size_ = 0;
};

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
  HeaderReader reader(file, start, start + std::min(length, most_bytes));
  while (reader.ok() && !reader.at_end()) {
    const PageHeader page = reader.NextPage();
    sizes.stored = std::max(sizes.stored, page.stored);
    sizes.unpacked = std::max(sizes.unpacked, page.unpacked);
    sizes.values = std::max(sizes.values, page.values);
    if (page.is_dictionary) sizes.dictionary = DictionaryBytes(chunk, page.unpacked, page.values);
  }
  ARROW_RETURN_NOT_OK(reader.io());
  return reader.ok() ? sizes : BoundPages(chunk);
}

}  // namespace weir
