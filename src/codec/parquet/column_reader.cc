#include "codec/parquet/column_reader.h"

#include <arrow/io/buffered.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>

#include "codec/parquet/page_sizes.h"
#include "codec/parquet/pages/chunk_decoder.h"

namespace weir::pq {
namespace {

bool HasUsualEncodings(const parquet::ColumnChunkMetaData& chunk) {
  using parquet::Encoding;
  return std::ranges::all_of(chunk.encodings(), [](Encoding::type encoding) {
    return encoding == Encoding::PLAIN || encoding == Encoding::RLE ||
           encoding == Encoding::BIT_PACKED || encoding == Encoding::PLAIN_DICTIONARY ||
           encoding == Encoding::RLE_DICTIONARY;
  });
}

}  // namespace

Result<ColumnReader> OpenWithArrow(const ParquetSource& source, int row_group,
                                   const ColumnToRead& column) {
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::RecordBatchReader> batches,
                        source.decoder->GetRecordBatchReader({row_group}, column.leaves));
  return [batches = std::move(batches), field = column.field](int64_t rows) -> Result<ColumnPtr> {
    ARROW_ASSIGN_OR_RAISE(const auto batch, Guarded([&] { return batches->Next(); }));
    if (batch == nullptr || batch->num_rows() != rows) {
      return Status::IOError("column ", field->name(),
                             " does not have the rows that the footer gives");
    }
    return batch->column_data(0);
  };
}

Result<ColumnReader> OpenUsualColumn(const ParquetSource& source, int row_group,
                                     const ColumnToRead& column) {
  if (column.leaves.size() != 1) return ColumnReader();
  const auto metadata = source.decoder->parquet_reader()->metadata();
  const parquet::ColumnDescriptor& leaf = *metadata->schema()->Column(column.leaves[0]);
  const auto group = metadata->RowGroup(row_group);
  const auto chunk = group->ColumnChunk(column.leaves[0]);
  const arrow::io::ReadRange range = RangeOf(*chunk);
  ARROW_ASSIGN_OR_RAISE(const int64_t size, source.bytes->GetSize());
  if (leaf.max_repetition_level() > 0 || leaf.max_definition_level() > 1 ||
      chunk->type() != leaf.physical_type() || chunk->num_values() != group->num_rows() ||
      chunk->crypto_metadata() != nullptr || !HasUsualEncodings(*chunk) || range.offset < 0 ||
      range.length == 0 || range.offset > size - range.length) {
    return ColumnReader();
  }
  const int64_t usual_bytes =
      std::clamp<int64_t>(column.decoded_bytes / std::max<int64_t>(chunk->num_values(), 1), 0, 256);
  auto values = ValueReader::Make(leaf, *column.field->type(), usual_bytes, source.pool);
  if (values == nullptr) return ColumnReader();

  ARROW_ASSIGN_OR_RAISE(
      auto raw, arrow::io::RandomAccessFile::GetStream(source.bytes, range.offset, range.length));
  ARROW_ASSIGN_OR_RAISE(auto buffered, arrow::io::BufferedInputStream::Create(
                                           std::min(source.buffer_bytes, range.length), source.pool,
                                           std::move(raw), range.length));
  auto pages = std::make_unique<PageSource>(std::move(buffered), chunk->compression(),
                                            BoundPages(*chunk).unpacked, source.pool);
  auto decoder =
      std::make_shared<ChunkDecoder>(std::move(pages), std::move(values), column.field->type(),
                                     leaf.max_definition_level() == 1, source.pool);
  return [decoder = std::move(decoder)](int64_t rows) { return decoder->Read(rows); };
}

}  // namespace weir::pq
