#include "hudi/log/data_block.h"

#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>

#include "base/bytes.h"
#include "codec/avro/binary.h"
#include "codec/avro/decoder.h"
#include "columns/chunk.h"
#include "storage/positional_file.h"

// An Avro block's content is  i32 version | i32 count  and then  i32 length | record  for each.
namespace weir::hudi {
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
    ARROW_RETURN_NOT_OK(MoveWindow(8, 8));
    at_ += 8;
    records_left_ = LoadBigEndian<int32_t>(rest_.data() + 4);
    if (records_left_ < 0) return Corrupt("a data block counts ", records_left_, " records");
    DropWindow();
    ARROW_ASSIGN_OR_RAISE(const auto no_rows, decoder_->Finish());
    schema_ = no_rows->schema();
    // A null takes one byte here, and a whole value's room once it is decoded.
    most_rows_ = (window_bytes_ / (LeastRowBytes(schema_->fields()) + kRowOverheadBytes)) + 1;
    return Status::OK();
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    *batch = nullptr;
    if (records_left_ <= 0) {
      return at_ == end_ ? Status::OK() : Corrupt("a data block has more records than it counts");
    }
    if (!HasRecord()) ARROW_RETURN_NOT_OK(MoveWindow(4, window_bytes_));
    if (!HasRecord()) ARROW_RETURN_NOT_OK(MoveWindow(FramedSize(rest_), FramedSize(rest_)));
    for (int64_t rows = 0; rows < most_rows_ && records_left_ > 0 && HasRecord(); ++rows) {
      const int64_t size = FramedSize(rest_);
      ARROW_RETURN_NOT_OK(decoder_->Decode(rest_.substr(4, size - 4)));
      rest_.remove_prefix(size);
      at_ += size;
      --records_left_;
      if (decoder_->expanded_bytes() > window_bytes_) break;
    }
    if (!HasRecord()) DropWindow();
    return decoder_->Finish().Value(batch);
  }

 private:
  bool HasRecord() const { return rest_.size() >= 4 && FramedSize(rest_) <= std::ssize(rest_); }

  void DropWindow() {
    window_ = nullptr;
    rest_ = {};
  }

  static int64_t FramedSize(std::string_view bytes) {
    return int64_t{4} + LoadBigEndian<uint32_t>(bytes.data());
  }

  Status MoveWindow(int64_t least, int64_t most) {
    DropWindow();
    if (least <= end_ - at_) {
      ARROW_ASSIGN_OR_RAISE(window_,
                            file_->ReadAt(at_, std::min(std::max(least, most), end_ - at_)));
      rest_ = std::string_view(*window_);
    }
    return std::ssize(rest_) >= least ? Status::OK() : Corrupt("a data block is cut short");
  }

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::unique_ptr<avro::RecordDecoder> decoder_;
  std::shared_ptr<arrow::Schema> schema_;
  int64_t at_;
  int64_t end_;
  int64_t window_bytes_;
  int64_t most_rows_ = 0;
  int64_t records_left_ = 0;
  std::shared_ptr<arrow::Buffer> window_;
  std::string_view rest_;  // Of the window, from `at_` on.
};

Result<avro::SchemaPtr> SchemaOf(arrow::io::RandomAccessFile& file, const LogBlock& block) {
  ARROW_ASSIGN_OR_RAISE(const std::string json, ReadSchemaText(file, block));
  // Block after block has the same, and parsing it takes longer than decoding a small one.
  constexpr size_t kMostKeptBytes = 64 << 10;
  thread_local std::pair<std::string, avro::SchemaPtr> last;
  if (last.second != nullptr && last.first == json) return last.second;
  ARROW_ASSIGN_OR_RAISE(avro::SchemaPtr schema, avro::ParseSchema(json));
  if (json.size() <= kMostKeptBytes) last = {json, schema};
  return schema;
}

}  // namespace

Result<std::vector<std::string>> ColumnsOfBlock(arrow::io::RandomAccessFile& file,
                                                const LogBlock& block) {
  ARROW_ASSIGN_OR_RAISE(const auto schema, SchemaOf(file, block));
  return schema->names;
}

Result<std::shared_ptr<arrow::RecordBatchReader>> ReadDataBlock(
    const Context& context, const std::shared_ptr<arrow::io::RandomAccessFile>& file,
    const LogBlock& block, const arrow::Schema& wanted, int64_t batch_bytes) {
  ARROW_ASSIGN_OR_RAISE(const auto schema, SchemaOf(*file, block));
  ARROW_ASSIGN_OR_RAISE(auto decoder, avro::RecordDecoder::Make(*schema, wanted, context.pool()));
  auto reader = std::make_shared<AvroBlockReader>(file, block, std::move(decoder), batch_bytes);
  ARROW_RETURN_NOT_OK(reader->Start());
  return reader;
}

Result<LogRecordEncoder> LogRecordEncoder::Make(const schema::TableSchema& schema,
                                                std::string_view partition,
                                                std::string_view file_id, arrow::MemoryPool* pool) {
  ARROW_ASSIGN_OR_RAISE(const auto stored, avro::ParseSchema(schema.stored_avro));
  LogRecordEncoder encoder;
  ARROW_ASSIGN_OR_RAISE(encoder.record_, avro::Compile(*stored));
  ByteBuffer place(pool);
  avro::WriteNullableString(partition, place);
  // In a log, `_hoodie_file_name` holds just the file id.
  avro::WriteNullableString(file_id, place);
  encoder.place_ = place.view();
  return encoder;
}

void LogRecordEncoder::Encode(std::span<const arrow::ArraySpan> columns, int64_t row,
                              ByteBuffer& out) const {
  const size_t start = out.size();
  out.AppendValue<int32_t>(0);
  for (const arrow::ArraySpan& column : columns.first(3))
    avro::WriteNullableString(Strings(column)[row], out);
  out.Append(place_);
  const avro::Step* step = &record_.children[schema::kMetaColumns.size()];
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

}  // namespace weir::hudi
