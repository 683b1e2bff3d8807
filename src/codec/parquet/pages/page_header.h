#pragma once

#include <parquet/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/errors.h"

namespace weir::pq {

// What stands before each page of a Parquet column chunk. Arrow keeps its Thrift classes to itself.
struct PageHeader {
  int type = parquet::PageType::DATA_PAGE;
  int32_t unpacked_bytes = -1;
  int32_t stored_bytes = -1;
  std::optional<uint32_t> checksum;
  int32_t values = 0;  // Nulls included.
  // The encodings mean nothing in a data page of version 2.
  int encoding = parquet::Encoding::PLAIN;
  int definition_encoding = parquet::Encoding::RLE;

  int64_t own_bytes = 0;  // Of a header that was read.

  // For a data page of version 1, or a dictionary. Parquet's checksum leaves the header out, so
  // this adds one of the header itself, in a field that other readers skip. A header of ours is
  // therefore intact just if serializing it again gives the same bytes.
  std::string Serialize() const;
  static constexpr int64_t kMostSerializedBytes = 48;

  // `peek` gives so many bytes from the header's start, or all that there are. Empty if they do not
  // begin with a header.
  static Result<std::optional<PageHeader>> Read(
      const std::function<Result<std::string_view>(int64_t bytes)>& peek);
};

}  // namespace weir::pq
