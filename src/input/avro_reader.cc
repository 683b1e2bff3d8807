#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/compression.h>
#include <arrow/util/key_value_metadata.h>

#include "base/arrow_internal.h"
#include "base/text.h"
#include "codec/avro/arrow_types.h"
#include "codec/avro/binary.h"
#include "codec/avro/container.h"
#include "codec/avro/decoder.h"
#include "columns/spark_calendar.h"
#include "input/binary_readers.h"

namespace weir::input {
namespace {

constexpr int64_t kMostAvroBlockBytes = 256 * kMiB;
constexpr int64_t kSyncMarkerBytes = 16;

Status AvroIsDamaged(std::string_view what) {
  return InvalidInput("it is cut short, or not a sound Avro file (", what, "); get it again");
}

Status AvroBlockIsTooLarge() {
  return InvalidInput(
      "it has a block of more than the limit of 256 MiB; write it with smaller ones");
}

Result<std::shared_ptr<arrow::Buffer>> UnpackSnappy(arrow::util::Codec& codec,
                                                    std::string_view block,
                                                    arrow::MemoryPool* pool) {
  constexpr size_t kChecksumBytes = 4;
  if (block.size() <= kChecksumBytes) return AvroIsDamaged("a block is too short");
  int64_t size = 0;
  for (size_t at = 0; at <= kChecksumBytes; ++at) {
    size |= int64_t{block[at] & 0x7F} << (7 * at);
    if ((block[at] & 0x80) == 0) break;
  }
  if (size > kMostAvroBlockBytes) return AvroBlockIsTooLarge();
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> bytes, arrow::AllocateBuffer(size, pool));
  ARROW_RETURN_NOT_OK(codec.Decompress(static_cast<int64_t>(block.size() - kChecksumBytes),
                                       reinterpret_cast<const uint8_t*>(block.data()), size,
                                       bytes->mutable_data()));
  uint32_t checksum = 0;
  for (const char byte : block.substr(block.size() - kChecksumBytes))
    checksum = checksum << 8 | static_cast<uint8_t>(byte);
  if (crc32(0, bytes->data(), size) != checksum) return AvroIsDamaged("a checksum is wrong");
  return bytes;
}

Result<std::shared_ptr<arrow::Buffer>> UnpackStream(arrow::util::Codec& codec,
                                                    std::string_view block,
                                                    arrow::MemoryPool* pool) {
  constexpr int64_t kStepBytes = 64 * kKiB;
  ARROW_ASSIGN_OR_RAISE(const auto unpacker, codec.MakeDecompressor());
  ByteBuffer bytes(pool);
  while (!unpacker->IsFinished()) {
    if (std::ssize(bytes.view()) > kMostAvroBlockBytes) return AvroBlockIsTooLarge();
    ARROW_ASSIGN_OR_RAISE(
        const auto step,
        unpacker->Decompress(std::ssize(block), reinterpret_cast<const uint8_t*>(block.data()),
                             kStepBytes, bytes.Reserve(kStepBytes)));
    if (step.bytes_read + step.bytes_written == 0 && !unpacker->IsFinished())
      return AvroIsDamaged("a block does not end");
    block.remove_prefix(step.bytes_read);
    bytes.Advance(step.bytes_written);
  }
  return bytes.Finish();
}

class AvroFileReader : public arrow::RecordBatchReader {
 public:
  AvroFileReader(std::shared_ptr<arrow::io::InputStream> stream, const Workspace& work)
      : stream_(std::move(stream)), batch_bytes_(work.sizes().chunk), pool_(work.pool()) {}

  Status ReadHeader() {
    ARROW_ASSIGN_OR_RAISE(const auto magic, ReadBytes(4));
    if (!avro::IsContainer(std::string_view(*magic)))
      return AvroIsDamaged("it does not start as one");
    std::string codec = "null";
    arrow::KeyValueMetadata of_spark;
    while (true) {
      ARROW_ASSIGN_OR_RAISE(const int64_t count, ReadLong());
      if (count == 0) break;
      if (count < 0) ARROW_RETURN_NOT_OK(ReadLong());
      for (int64_t left = count; left != 0; left += count < 0 ? 1 : -1) {
        ARROW_ASSIGN_OR_RAISE(const auto key, ReadSized());
        ARROW_ASSIGN_OR_RAISE(const auto value, ReadSized());
        if (std::string_view(*key) == "avro.codec") codec = value->ToString();
        if (std::string_view(*key).starts_with("org.apache.spark."))
          of_spark.Append(key->ToString(), value->ToString());
        if (std::string_view(*key) == "avro.schema")
          ARROW_RETURN_NOT_OK(TakeSchema(std::string_view(*value)));
      }
    }
    calendar_ = SparkCalendar(&of_spark);
    if (decoder_ == nullptr) return AvroIsDamaged("it has no schema");
    ARROW_ASSIGN_OR_RAISE(marker_, ReadBytes(kSyncMarkerBytes));
    return TakeCodec(codec);
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    *batch = nullptr;
    int64_t rows = 0;
    for (int64_t bytes = 0; bytes + decoder_->expanded_bytes() < batch_bytes_;
         ++rows, --records_left_) {
      while (records_left_ == 0 && !has_ended_) ARROW_RETURN_NOT_OK(ReadBlock());
      if (has_ended_) break;
      // A number of one byte takes eight.
      bytes += std::ssize(records_) + (int64_t{8} * schema_->num_fields());
      if (const Status status = decoder_->DecodeFirst(records_); !status.ok())
        return InvalidInput("row ", rows_ + rows + 1, ": ", status.message());
      bytes -= std::ssize(records_);
    }
    if (rows == 0) return Status::OK();
    Status status = decoder_->Finish().Value(batch);
    if (Is(ErrorKind::kCorrupt, status))
      return InvalidInput("rows ", rows_ + 1, " to ", rows_ + rows, ": ", status.message());
    rows_ += rows;
    ARROW_RETURN_NOT_OK(status);
    return calendar_.Rebase(**batch, {}, pool_).Value(batch);
  }

 private:
  using BufferResult = Result<std::shared_ptr<arrow::Buffer>>;

  BufferResult ReadBytes(int64_t size) {
    if (size < 0) return AvroIsDamaged("a size is negative");
    if (size > kMostAvroBlockBytes) return AvroBlockIsTooLarge();
    ARROW_ASSIGN_OR_RAISE(auto bytes, stream_->Read(size));
    if (bytes->size() < size) return AvroIsDamaged("it ends too soon");
    return bytes;
  }

  // With `may_end`, as between two blocks, the end of the file is no error.
  Result<int64_t> ReadLong(bool may_end = false) {
    constexpr size_t kLongestLong = 10;
    std::string bytes;
    for (char byte = '\x80'; (byte & 0x80) != 0 && bytes.size() < kLongestLong; bytes += byte) {
      ARROW_ASSIGN_OR_RAISE(const int64_t read, stream_->Read(1, &byte));
      has_ended_ = read == 0;
      if (has_ended_)
        return may_end && bytes.empty() ? Result<int64_t>(0) : AvroIsDamaged("it ends too soon");
    }
    avro::Reader in(bytes);
    const int64_t value = in.Long();
    return in.failed() ? AvroIsDamaged("a number does not end") : Result<int64_t>(value);
  }

  BufferResult ReadSized() {
    ARROW_ASSIGN_OR_RAISE(const int64_t size, ReadLong());
    return ReadBytes(size);
  }

  Status TakeSchema(std::string_view json) {
    const Status status = [&] {
      ARROW_ASSIGN_OR_RAISE(record_, avro::ParseSchema(json));
      if (record_->kind != avro::Kind::kRecord || record_->names.empty())
        return InvalidInput("it is not a record with fields");
      ARROW_ASSIGN_OR_RAISE(schema_, avro::ToArrowSchema(*record_));
      return avro::RecordDecoder::Make(*record_, *schema_, pool_).Value(&decoder_);
    }();
    return status.ok() ? status
                       : InvalidInput("its schema does not suit a table: ", status.message());
  }

  Status TakeCodec(const std::string& name) {
    using arrow::Compression;
    using arrow::util::Codec;
    arrow::util::GZipCodecOptions raw;
    raw.gzip_format = arrow::util::GZipFormat::DEFLATE;
    if (name == "null") return Status::OK();
    if (name == "deflate") return Codec::Create(Compression::GZIP, raw).Value(&codec_);
    if (name == "snappy") return Codec::Create(Compression::SNAPPY).Value(&codec_);
    if (name == "zstandard") return Codec::Create(Compression::ZSTD).Value(&codec_);
    if (name == "bzip2") return Codec::Create(Compression::BZ2).Value(&codec_);
    return InvalidInput("it has the codec ", Quoted(name),
                        "; write it with deflate, snappy, zstandard, bzip2 or none");
  }

  Status ReadBlock() {
    if (!records_.empty()) return AvroIsDamaged("a block has more than its records");
    ARROW_ASSIGN_OR_RAISE(records_left_, ReadLong(/*may_end=*/true));
    if (has_ended_) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(block_, ReadSized());
    ARROW_ASSIGN_OR_RAISE(const auto marker, ReadBytes(kSyncMarkerBytes));
    if (!marker->Equals(*marker_)) return AvroIsDamaged("a block lacks its marker");
    if (codec_ != nullptr) {
      const auto unpack =
          codec_->compression_type() == arrow::Compression::SNAPPY ? UnpackSnappy : UnpackStream;
      ARROW_ASSIGN_OR_RAISE(block_, unpack(*codec_, std::string_view(*block_), pool_));
    }
    records_ = std::string_view(*block_);
    return records_left_ >= 0 && records_left_ <= block_->size()
               ? Status::OK()
               : AvroIsDamaged("a count is wrong");
  }

  std::shared_ptr<arrow::io::InputStream> stream_;
  int64_t batch_bytes_;
  arrow::MemoryPool* pool_;
  avro::SchemaPtr record_;
  std::shared_ptr<arrow::Schema> schema_;
  std::unique_ptr<avro::RecordDecoder> decoder_;
  std::unique_ptr<arrow::util::Codec> codec_;
  SparkCalendar calendar_;
  std::shared_ptr<arrow::Buffer> marker_;
  std::shared_ptr<arrow::Buffer> block_;
  std::string_view records_;
  int64_t records_left_ = 0;
  int64_t rows_ = 0;
  bool has_ended_ = false;
};

}  // namespace

Result<std::shared_ptr<arrow::RecordBatchReader>> ReadAvroFile(InputFile& file,
                                                               const Workspace& work) {
  ARROW_ASSIGN_OR_RAISE(auto stream, file.Stream());
  auto reader = std::make_shared<AvroFileReader>(std::move(stream), work);
  ARROW_RETURN_NOT_OK(reader->ReadHeader());
  return reader;
}

}  // namespace weir::input
