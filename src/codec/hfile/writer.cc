#include "codec/hfile/writer.h"

#include <arrow/io/interfaces.h>
#include <arrow/util/compression.h>

#include <bit>

#include "base/bytes.h"
#include "base/text.h"
#include "base/units.h"
#include "base/varint.h"
#include "codec/bloom/filter.h"
#include "codec/hfile/layout.h"

namespace weir::hfile {
namespace {

constexpr std::string_view kHFileIndexMagic = "IDXROOT2";

template <typename Integer>
std::string BigEndianBytes(Integer value) {
  std::string bytes;
  AppendBigEndian(value, bytes);
  return bytes;
}

std::string ProtobufVarint(uint64_t value) {
  std::string bytes;
  AppendUnsignedVarint(value, bytes);
  return bytes;
}

std::string ProtobufDelimited(std::string_view bytes) {
  return ProtobufVarint(bytes.size()).append(bytes);
}

std::string ProtobufNumber(uint64_t field, uint64_t value) {
  return ProtobufVarint(field * 8) + ProtobufVarint(value);
}

std::string ProtobufBytes(uint64_t field, std::string_view bytes) {
  return ProtobufVarint((field * 8) + 2) + ProtobufDelimited(bytes);
}

std::string HadoopNumber(uint32_t value) {
  if (value < 128) return {static_cast<char>(value)};
  const int size = static_cast<int>(std::bit_width(value) + 7) / 8;
  return static_cast<char>(-112 - size) + BigEndianBytes(value).substr(4 - size);
}

// The row, no column family, the latest timestamp, and the type "put".
std::string HBaseKey(std::string_view row) {
  return Concat(BigEndianBytes(static_cast<int16_t>(row.size())), row, '\0',
                BigEndianBytes(INT64_MAX), '\4');
}

}  // namespace

Status Writer::Add(std::string_view key, std::string_view value) {
  constexpr size_t kBlockBytes = 256 * kKiB;
  if (key.size() > INT16_MAX || value.size() > kGiB)
    return Unsupported("the entry ", Quoted(key), " is too large for an HFile");
  if (count_++ == 0) first_key_ = key;
  if (cells_.size() == 0) first_key_of_block_ = key;
  last_key_ = key;
  keys_.Append(key);
  const std::string full_key = HBaseKey(key);
  key_bytes_ += std::ssize(full_key);
  value_bytes_ += std::ssize(value);
  cells_.Append(BigEndianBytes(static_cast<int32_t>(full_key.size())));
  cells_.Append(BigEndianBytes(static_cast<int32_t>(value.size())));
  cells_.Append(full_key);
  cells_.Append(value);
  cells_.AppendZeros(1);  // Its sequence number.
  return cells_.size() < kBlockBytes ? Status::OK() : FlushCells();
}

Status Writer::FlushCells() {
  if (cells_.size() == 0) return Status::OK();
  ARROW_RETURN_NOT_OK(
      WriteIndexed(kDataMagic, cells_.view(), HBaseKey(first_key_of_block_), index_));
  ++data_blocks_;
  cells_.Clear();
  return Status::OK();
}

Status Writer::WriteIndexed(std::string_view magic, std::string_view body,
                            std::string_view first_key, ByteBuffer& index) {
  const int64_t offset = size_;
  ARROW_RETURN_NOT_OK(WriteBlock(magic, body));
  index.Append(Concat(BigEndianBytes(offset), BigEndianBytes(static_cast<int32_t>(size_ - offset)),
                      HadoopNumber(first_key.size()), first_key));
  return Status::OK();
}

Status Writer::WriteBlock(std::string_view magic, std::string_view body) {
  constexpr int32_t kBytesPerSum = 16 * kKiB;
  constexpr int kLevel = 4;
  ARROW_ASSIGN_OR_RAISE(const auto codec,
                        arrow::util::Codec::Create(arrow::Compression::GZIP, kLevel));
  const auto* plain = reinterpret_cast<const uint8_t*>(body.data());
  const int64_t room = codec->MaxCompressedLen(std::ssize(body), plain);
  ByteBuffer block(pool_);
  block.AppendZeros(kHeaderBytes);
  ARROW_ASSIGN_OR_RAISE(const int64_t stored,
                        codec->Compress(std::ssize(body), plain, room, block.Reserve(room)));
  block.Advance(stored);

  const auto covered = static_cast<int32_t>(block.size());
  const int32_t sums = (covered + kBytesPerSum - 1) / kBytesPerSum;
  const int64_t previous =
      std::exchange(last_block_of_magic_.try_emplace(magic, -1).first->second, size_);
  const std::string header =
      Concat(magic, BigEndianBytes(static_cast<int32_t>(stored) + (4 * sums)),
             BigEndianBytes(static_cast<int32_t>(body.size())), BigEndianBytes(previous),
             char{kCrc32c}, BigEndianBytes(kBytesPerSum), BigEndianBytes(covered));
  std::ranges::copy(header, block.data());
  for (int32_t at = 0; at < covered; at += kBytesPerSum) {
    const std::string_view part = block.view().substr(at, std::min(kBytesPerSum, covered - at));
    block.Append(BigEndianBytes(Crc32c(part)));
  }
  size_ += static_cast<int64_t>(block.size());
  plain_bytes_ += kHeaderBytes + std::ssize(body);
  return out_.Write(block.view());
}

std::string Writer::FileInfo(std::string_view schema, TimePoint now) const {
  const std::map<std::string_view, std::string> entries = {
      {kSchemaInfo, std::string(schema)},
      {kCellVersionInfo, BigEndianBytes<int32_t>(1)},
      {"MAX_MEMSTORE_TS_KEY", BigEndianBytes<int64_t>(0)},
      {"hfile.LASTKEY", HBaseKey(last_key_)},
      {"hfile.AVG_KEY_LEN", BigEndianBytes(static_cast<int32_t>(key_bytes_ / count_))},
      {"hfile.AVG_VALUE_LEN", BigEndianBytes(static_cast<int32_t>(value_bytes_ / count_))},
      {"hfile.CREATE_TIME_TS", BigEndianBytes<int64_t>(now.time_since_epoch().count())},
      {"minRecordKey", first_key_},
      {"maxRecordKey", last_key_},
      {"bloomFilterTypeCode", "SIMPLE"}};
  std::string message;
  for (const auto& [name, value] : entries)
    message += ProtobufBytes(1, ProtobufBytes(1, name) + ProtobufBytes(2, value));
  return Concat(kProtobufMagic, ProtobufDelimited(message));
}

Result<int64_t> Writer::Finish(std::string_view schema, TimePoint now) {
  ARROW_RETURN_NOT_OK(FlushCells());
  bloom::BloomFilterBuilder filter(count_, pool_);
  const ColumnPtr keys = keys_.Finish();
  filter.Add(Strings(*keys), count_);
  ByteBuffer meta_index(pool_);
  ARROW_RETURN_NOT_OK(WriteIndexed("METABLKc", filter.Finish(), "bloomFilter", meta_index));

  const int64_t index_offset = size_;
  ARROW_RETURN_NOT_OK(WriteBlock(kHFileIndexMagic, index_.view()));
  ARROW_RETURN_NOT_OK(WriteBlock(kHFileIndexMagic, meta_index.view()));
  const int64_t info_offset = size_;
  ARROW_RETURN_NOT_OK(WriteBlock(kInfoMagic, FileInfo(schema, now)));

  const std::string fields =
      Concat(ProtobufNumber(kInfoOffset, info_offset), ProtobufNumber(kIndexOffset, index_offset),
             ProtobufNumber(kIndexBytes, index_.size()),
             ProtobufNumber(kPlainBytes, plain_bytes_ + kTrailerBytes),
             ProtobufNumber(kDataBlocks, data_blocks_), ProtobufNumber(kMetaBlocks, 1),
             ProtobufNumber(kCells, count_), ProtobufNumber(kIndexLevels, 1),
             ProtobufNumber(kFirstDataOffset, 0),
             ProtobufNumber(kLastDataOffset, last_block_of_magic_.at(kDataMagic)),
             ProtobufBytes(kComparator, "org.apache.hudi.io.storage.HoodieHBaseKVComparator"),
             ProtobufNumber(kCodec, kGzip));
  std::string trailer = Concat(kTrailerMagic, ProtobufDelimited(fields));
  trailer.resize(kTrailerBytes - 4);
  constexpr int32_t kMinorVersion = 3;
  AppendBigEndian<int32_t>(kMinorVersion << 24 | kVersion, trailer);
  ARROW_RETURN_NOT_OK(out_.Write(trailer));
  return size_ + kTrailerBytes;
}

}  // namespace weir::hfile
