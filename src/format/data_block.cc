#include "format/data_block.h"

#include <arrow/io/interfaces.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>

#include "avro/binary.h"
#include "avro/decoder.h"
#include "avro/encoder.h"
#include "base/big_endian.h"
#include "format/parquet_reader.h"

// An Avro block's content is  i32 version | i32 count  and then  i32 length | record  for each.
namespace weir {
namespace {

// Decodes a block a window at a time, since one block may hold hundreds of megabytes.
class AvroBlockReader : public arrow::RecordBatchReader {
 public:
  AvroBlockReader(std::shared_ptr<arrow::io::RandomAccessFile> file, const LogBlock& block,
                  std::unique_ptr<avro::RecordDecoder> decoder, int64_t window_bytes)
      : file_(std::move(file)),
        decoder_(std::move(decoder)),
        at_(block.content_offset),
        end_(block.content_offset + block.content_size),
        window_bytes_(window_bytes) {}

  Status Start() {
    ARROW_ASSIGN_OR_RAISE(const auto front, ReadWindow(8, 8));
    at_ += 8;
    records_left_ = LoadBigEndian<int32_t>(front->data() + 4);
    ARROW_ASSIGN_OR_RAISE(const auto no_rows, decoder_->Finish());
    schema_ = no_rows->schema();
    return Status::OK();
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    *batch = nullptr;
    if (records_left_ <= 0) {
      return at_ == end_ ? Status::OK() : Corrupt("a data block has more records than it counts");
    }
    ARROW_ASSIGN_OR_RAISE(auto window, ReadWindow(4, window_bytes_));
    const int64_t first_record = FramedSize(std::string_view(*window));
    if (first_record > window->size()) {
      ARROW_ASSIGN_OR_RAISE(window, ReadWindow(first_record, first_record));
    }
    std::string_view rest(*window);
    while (records_left_ > 0 && rest.size() >= 4 && FramedSize(rest) <= std::ssize(rest)) {
      const int64_t size = FramedSize(rest);
      ARROW_RETURN_NOT_OK(decoder_->Decode(rest.substr(4, size - 4)));
      rest.remove_prefix(size);
      at_ += size;
      --records_left_;
    }
    return decoder_->Finish().Value(batch);
  }

 private:
  static int64_t FramedSize(std::string_view bytes) {
    return int64_t{4} + LoadBigEndian<uint32_t>(bytes.data());
  }

  Result<std::shared_ptr<arrow::Buffer>> ReadWindow(int64_t least, int64_t most) {
    ARROW_ASSIGN_OR_RAISE(auto window, file_->ReadAt(at_, std::min(most, end_ - at_)));
    if (window->size() < least) return Corrupt("a data block is cut short");
    return window;
  }

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::unique_ptr<avro::RecordDecoder> decoder_;
  std::shared_ptr<arrow::Schema> schema_;
  int64_t at_;
  int64_t end_;
  int64_t window_bytes_;
  int64_t records_left_ = 0;
};

}  // namespace

Result<std::shared_ptr<arrow::RecordBatchReader>> ReadDataBlock(
    const Context& context, const std::shared_ptr<arrow::io::RandomAccessFile>& file,
    const LogBlock& block, const arrow::Schema& wanted, int64_t batch_bytes) {
  if (block.type == LogBlockType::kParquet) {
    ARROW_ASSIGN_OR_RAISE(auto content, file->ReadAt(block.content_offset, block.content_size));
    ARROW_ASSIGN_OR_RAISE(
        const ParquetFile parquet,
        ParquetFile::Open(std::make_shared<arrow::io::BufferReader>(content), context.pool()));
    return parquet.Read(parquet.AllRowGroups(), wanted, batch_bytes, *context.executor);
  }
  ARROW_ASSIGN_OR_RAISE(const auto schema, avro::ParseSchema(block.Header(LogHeaderKey::kSchema)));
  ARROW_ASSIGN_OR_RAISE(auto decoder, avro::RecordDecoder::Make(*schema, wanted, context.pool()));
  auto reader = std::make_shared<AvroBlockReader>(file, block, std::move(decoder), batch_bytes);
  ARROW_RETURN_NOT_OK(reader->Start());
  return reader;
}

Result<LogRecordEncoder> LogRecordEncoder::Make(const TableSchema& schema, std::string partition,
                                                std::string file_id) {
  ARROW_ASSIGN_OR_RAISE(const auto stored, avro::ParseSchema(schema.stored_avro));
  LogRecordEncoder encoder;
  ARROW_ASSIGN_OR_RAISE(encoder.record_, avro::Compile(*stored));
  encoder.partition_ = std::move(partition);
  encoder.file_id_ = std::move(file_id);
  return encoder;
}

void LogRecordEncoder::Encode(std::span<const arrow::ArraySpan> columns, int64_t row,
                              ByteBuffer& out) const {
  const size_t start = out.size();
  out.AppendValue<int32_t>(0);
  // In a log, `_hoodie_file_name` holds just the file id.
  for (const std::string_view text :
       {Strings(columns[0])[row], Strings(columns[1])[row], Strings(columns[2])[row],
        std::string_view(partition_), std::string_view(file_id_)}) {
    avro::WriteLong(1, out);
    avro::WriteBytes(text, out);
  }
  const avro::Step* step = &record_.children[kMetaColumns.size()];
  for (const arrow::ArraySpan& column : columns.subspan(3)) {
    avro::EncodeValue(*step++, column, row, out);
  }
  StoreBigEndian(static_cast<int32_t>(out.size() - start - 4), out.data() + start);
}

std::string LogRecordEncoder::Front(int64_t count) {
  std::string front;
  AppendBigEndian(kLogContentVersion, front);
  AppendBigEndian(static_cast<int32_t>(count), front);
  return front;
}

}  // namespace weir
