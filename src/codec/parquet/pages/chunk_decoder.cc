#include "codec/parquet/pages/chunk_decoder.h"

#include <array>

namespace weir::pq {
namespace {

// So many levels or indices are unpacked at once.
constexpr int64_t kBlockSlots = 1024;
using Block = std::array<uint32_t, kBlockSlots>;

void Expect(bool is_usual) {
  if (!is_usual) OrThrow(UnusualPage());
}

// Clears the bit of each null among the slots from `first` on, and returns how many are not null.
size_t MarkNulls(std::span<const uint32_t> definitions, size_t first, uint8_t* validity) {
  size_t values = 0;
  uint32_t all = 0;
  for (const uint32_t definition : definitions) {
    validity[first / 8] &= ~((~definition & 1) << (first % 8));
    ++first;
    values += definition;
    all |= definition;
  }
  Expect(all <= 1);
  return values;
}

}  // namespace

Result<ColumnPtr> ChunkDecoder::Read(int64_t rows) {
  return Guarded([&]() -> Result<ColumnPtr> {
    values_->Start(rows);
    ByteBuffer validity(pool_);
    int64_t nulls = 0;
    for (int64_t row = 0, count = 0; row < rows; row += count, slots_left_ -= count) {
      while (slots_left_ == 0) StartPage();
      count = std::min({rows - row, slots_left_, kBlockSlots});
      if (!is_nullable_ || definitions_.SkipRunOf(1, count)) {
        ReadValues(count);
        continue;
      }
      if (validity.size() == 0) validity.Append(std::string((rows + 7) / 8, '\xFF'));
      Block block;  // NOLINT(*-member-init)
      const std::span<uint32_t> definitions(block.data(), count);
      Expect(definitions_.Read(definitions));
      const size_t values = MarkNulls(definitions, row, validity.data());
      ReadValues(values);
      values_->Spread(values, definitions);
      nulls += count - static_cast<int64_t>(values);
    }
    arrow::BufferVector buffers = {nulls > 0 ? validity.Finish() : nullptr};
    values_->Finish(buffers);
    return arrow::ArrayData::Make(type_, rows, std::move(buffers), nulls);
  });
}

void ChunkDecoder::StartPage() {
  using parquet::Encoding;
  auto [header, page] = pages_->Next();
  const bool is_plain = header.encoding == Encoding::PLAIN;
  if (header.type == parquet::PageType::DICTIONARY_PAGE) {
    Expect(!std::exchange(has_dictionary_, true) &&
           (is_plain || header.encoding == Encoding::PLAIN_DICTIONARY));
    return values_->SetDictionary(page, header.values);
  }
  Expect(header.type == parquet::PageType::DATA_PAGE);
  slots_left_ = header.values;
  if (is_nullable_) {
    Expect(header.definition_encoding == Encoding::RLE && page.size() >= sizeof(uint32_t));
    const auto size = LoadAt<uint32_t>(page.data());
    page.remove_prefix(sizeof size);
    Expect(size <= page.size());
    definitions_ = HybridDecoder(page.substr(0, size), 1);
    page.remove_prefix(size);
  }
  plain_ = page;
  indices_.reset();
  if (is_plain) return;
  Expect(has_dictionary_ && (header.encoding == Encoding::RLE_DICTIONARY ||
                             header.encoding == Encoding::PLAIN_DICTIONARY));
  // A page of nulls need not even give the width.
  const int width = page.empty() ? 0 : static_cast<uint8_t>(page[0]);
  Expect(width <= 32);
  indices_.emplace(page.substr(page.empty() ? 0 : 1), width);
}

void ChunkDecoder::ReadValues(size_t count) {
  if (count == 0) return;
  if (!indices_) return values_->AppendPlain(plain_, count);
  Block block;  // NOLINT(*-member-init)
  const std::span<uint32_t> indices(block.data(), count);
  Expect(indices_->Read(indices));
  values_->AppendIndexed(indices);
}

}  // namespace weir::pq
