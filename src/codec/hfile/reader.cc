#include "codec/hfile/reader.h"

#include <arrow/buffer.h>
#include <arrow/io/buffered.h>
#include <arrow/util/compression.h>

#include <algorithm>
#include <map>

#include "base/bytes.h"
#include "base/units.h"
#include "base/varint.h"
#include "codec/hfile/layout.h"

namespace weir::hfile {
namespace {

struct HFileBytes : ByteCursor {
  explicit HFileBytes(std::string_view bytes) : ByteCursor(bytes, "a part of the HFile") {}

  template <typename Integer>
  Integer Number() {
    return LoadBigEndian<Integer>(Take(sizeof(Integer)).data());
  }

  uint64_t Unsigned() {
    return ReadUnsignedVarint([this] { return Byte(); });
  }

  std::string_view Delimited() { return Take(Unsigned()); }

  // Hadoop's form: a first byte below -112 says how many follow.
  void SkipHadoopNumber() {
    const auto first = Number<int8_t>();
    if (first < -112) Take(first < -120 ? -120 - first : -112 - first);
  }
};

struct ProtobufField {
  uint64_t number = 0;
  std::string_view bytes;
};

std::multimap<uint64_t, ProtobufField> ReadProtobuf(std::string_view message) {
  std::multimap<uint64_t, ProtobufField> fields;
  for (HFileBytes in{message}; !in.rest().empty();) {
    const uint64_t tag = in.Unsigned();
    if (tag % 8 != 0 && tag % 8 != 2) OrThrow(Corrupt("the HFile has a field of an unknown kind"));
    fields.emplace(tag / 8, tag % 8 == 0 ? ProtobufField{.number = in.Unsigned()}
                                         : ProtobufField{.bytes = in.Delimited()});
  }
  return fields;
}

ProtobufField FieldOf(const std::multimap<uint64_t, ProtobufField>& fields, uint64_t number) {
  const auto found = fields.find(number);
  return found == fields.end() ? ProtobufField() : found->second;
}

Status CheckBlockSums(std::string_view covered, std::string_view sums, uint32_t bytes_per_sum) {
  HFileBytes expected{sums};
  if (bytes_per_sum == 0) return Corrupt("a block of the HFile has a damaged header");
  for (size_t at = 0; at < covered.size(); at += bytes_per_sum) {
    if (Crc32c(covered.substr(at, bytes_per_sum)) != expected.Number<uint32_t>())
      return Corrupt("a block of the HFile does not match its checksum");
  }
  return Status::OK();
}

Result<std::shared_ptr<arrow::Buffer>> Gunzip(const arrow::Buffer& stored, int64_t plain_bytes,
                                              arrow::MemoryPool* pool) {
  constexpr int64_t kMostGrowth = 1032;  // Of any deflate stream.
  if (plain_bytes > stored.size() * kMostGrowth)
    return Corrupt("a block of the HFile has a damaged header");
  ARROW_ASSIGN_OR_RAISE(const auto codec, arrow::util::Codec::Create(arrow::Compression::GZIP));
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> plain,
                        arrow::AllocateBuffer(plain_bytes, pool));
  const Result<int64_t> size =
      codec->Decompress(stored.size(), stored.data(), plain_bytes, plain->mutable_data());
  if (size.ValueOr(-1) != plain_bytes) return Corrupt("a block of the HFile does not decompress");
  return plain;
}

}  // namespace

Result<Reader> Reader::Open(std::shared_ptr<arrow::io::RandomAccessFile> file,
                            arrow::MemoryPool* pool) {
  return Guarded([&]() -> Result<Reader> {
    ARROW_ASSIGN_OR_RAISE(const int64_t size, file->GetSize());
    const int64_t end = size - kTrailerBytes;
    if (end < 0) return Corrupt("it is too short for an HFile");
    ARROW_ASSIGN_OR_RAISE(const auto trailer, file->ReadAt(end, kTrailerBytes));
    HFileBytes in{std::string_view(*trailer)};
    if (in.Take(8) != kTrailerMagic || !in.rest().ends_with(char{kVersion}))
      return Corrupt("it does not end as an HFile of version 3 does");
    const auto fields = ReadProtobuf(in.Delimited());
    const uint64_t codec = fields.contains(kCodec) ? FieldOf(fields, kCodec).number : kUncompressed;
    if (codec != kGzip && codec != kUncompressed)
      return Unsupported("the HFile codec ", codec, " is not supported; Weir reads gzip");
    const uint64_t index = FieldOf(fields, kIndexOffset).number;
    const uint64_t info = FieldOf(fields, kInfoOffset).number;
    if (index > info || std::cmp_greater(info, end))
      return Corrupt("the HFile's trailer is damaged");

    Reader reader;
    reader.file_ = std::move(file);
    reader.pool_ = pool;
    reader.is_compressed_ = codec == kGzip;
    reader.bytes_left_ = static_cast<int64_t>(index);
    reader.cells_left_ = FieldOf(fields, kCells).number;
    ARROW_RETURN_NOT_OK(reader.ReadInfo(static_cast<int64_t>(info), end));
    return reader;
  });
}

Status Reader::ReadInfo(int64_t offset, int64_t end) {
  int64_t bytes_left = end - offset;
  ARROW_ASSIGN_OR_RAISE(const auto stream,
                        arrow::io::RandomAccessFile::GetStream(file_, offset, bytes_left));
  ARROW_ASSIGN_OR_RAISE(const auto block, ReadBlock(*stream, bytes_left, kInfoMagic));
  HFileBytes in{block != nullptr ? std::string_view(*block) : ""};
  if (in.Take(4) != kProtobufMagic) return Corrupt("the HFile's file info is damaged");
  for (const auto& [number, entry] : ReadProtobuf(in.Delimited())) {
    const auto pair = ReadProtobuf(entry.bytes);
    const std::string_view name = FieldOf(pair, 1).bytes;
    const std::string_view value = FieldOf(pair, 2).bytes;
    if (name == kSchemaInfo) schema_ = value;
    has_tags_ |= name == "hfile.MAX_TAGS_LEN";
    has_sequence_numbers_ |= name == kCellVersionInfo && value.ends_with('\1');
  }
  return Status::OK();
}

Result<std::shared_ptr<arrow::Buffer>> Reader::ReadBlock(arrow::io::InputStream& in,
                                                         int64_t& bytes_left,
                                                         std::string_view magic) const {
  ARROW_ASSIGN_OR_RAISE(const auto front, in.Read(kHeaderBytes));
  HFileBytes header{std::string_view(*front)};
  const bool is_wanted = header.Take(8) == magic;
  const int64_t size = kHeaderBytes + header.Number<uint32_t>();
  const int64_t plain_bytes = header.Number<uint32_t>();
  header.Take(8);
  const auto sum_type = header.Number<uint8_t>();
  const auto bytes_per_sum = header.Number<uint32_t>();
  const int64_t body_end = header.Number<uint32_t>();
  if (size > bytes_left || body_end < kHeaderBytes || body_end > size)
    return Corrupt("a block of the HFile has a damaged header");
  bytes_left -= size;

  ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<arrow::Buffer> whole,
                        arrow::AllocateBuffer(size, pool_));
  std::copy_n(front->data(), front->size(), whole->mutable_data());
  ARROW_ASSIGN_OR_RAISE(const int64_t read,
                        in.Read(size - front->size(), whole->mutable_data() + front->size()));
  if (front->size() + read != size) return Corrupt("the HFile is cut short");
  if (sum_type == kCrc32c) {
    const std::string_view bytes(*whole);
    ARROW_RETURN_NOT_OK(
        CheckBlockSums(bytes.substr(0, body_end), bytes.substr(body_end), bytes_per_sum));
  }
  if (!is_wanted) return nullptr;
  auto body = arrow::SliceBuffer(whole, kHeaderBytes, body_end - kHeaderBytes);
  return is_compressed_ ? Gunzip(*body, plain_bytes, pool_) : body;
}

// i32 key length | i32 value length | i16 row length | row | rest of the key | value
Result<Reader::Cell> Reader::TakeCell() {
  HFileBytes in{rest_};
  const auto key_bytes = in.Number<uint32_t>();
  const auto value_bytes = in.Number<uint32_t>();
  HFileBytes key{in.Take(key_bytes)};
  const Cell cell{key.Take(key.Number<uint16_t>()), in.Take(value_bytes)};
  if (has_tags_) in.Take(in.Number<uint16_t>());
  if (has_sequence_numbers_) in.SkipHadoopNumber();
  rest_ = in.rest();
  if (cell.key < last_key_) return Corrupt("the HFile's keys are out of order");
  last_key_ = cell.key;
  return cell;
}

Result<std::optional<Reader::Cell>> Reader::Next() {
  return Guarded([&]() -> Result<std::optional<Cell>> {
    if (blocks_ == nullptr && bytes_left_ > 0) {
      ARROW_ASSIGN_OR_RAISE(auto raw,
                            arrow::io::RandomAccessFile::GetStream(file_, 0, bytes_left_));
      ARROW_ASSIGN_OR_RAISE(blocks_, arrow::io::BufferedInputStream::Create(
                                         std::min(bytes_left_, 2 * kMiB), pool_, std::move(raw)));
    }
    while (rest_.empty() && bytes_left_ > 0) {
      block_ = nullptr;
      ARROW_ASSIGN_OR_RAISE(block_, ReadBlock(*blocks_, bytes_left_, kDataMagic));
      if (block_ != nullptr) rest_ = std::string_view(*block_);
    }
    if (rest_.empty() != (cells_left_ == 0))
      return Corrupt("the HFile does not have as many cells as its trailer says");
    if (rest_.empty()) return std::nullopt;
    --cells_left_;
    return TakeCell();
  });
}

}  // namespace weir::hfile
