#pragma once

#include <cstdint>
#include <string_view>

// What the reader and the writer of HFile version 3 share. A file is
//   data blocks | meta blocks | data index | meta index | file info | trailer
// and a block is
//   magic | i32 stored size with checksums | i32 plain size | i64 previous block of its kind |
//   u8 checksum type | i32 bytes per checksum | i32 size with this header, without checksums |
//   body | checksums
namespace weir::hfile {

constexpr std::string_view kDataMagic = "DATABLK*";
constexpr std::string_view kInfoMagic = "FILEINF2";
constexpr std::string_view kTrailerMagic = "TRABLK\"$";
constexpr std::string_view kProtobufMagic = "PBUF";
constexpr int64_t kHeaderBytes = 33;
constexpr int64_t kTrailerBytes = 4096;
constexpr int kVersion = 3;

constexpr uint8_t kCrc32c = 2;
constexpr uint64_t kGzip = 1;
constexpr uint64_t kUncompressed = 2;

// The fields of the trailer's protobuf message.
enum TrailerField : uint8_t {
  kInfoOffset = 1,
  kIndexOffset,
  kIndexBytes,
  kPlainBytes,
  kDataBlocks,
  kMetaBlocks,
  kCells,
  kIndexLevels,
  kFirstDataOffset,
  kLastDataOffset,
  kComparator,
  kCodec,
};

// Names in the file info.
constexpr std::string_view kSchemaInfo = "schema";
constexpr std::string_view kCellVersionInfo = "KEY_VALUE_VERSION";

uint32_t Crc32c(std::string_view bytes);

}  // namespace weir::hfile
