#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/util/type_fwd.h>

#include <map>
#include <vector>

#include "codec/parquet/pages/page_header.h"
#include "codec/parquet/pages/stored_pages.h"
#include "memory/byte_buffer.h"

namespace weir::pq {

// Finished pages, as the file will have them. Like ByteBuffer, it reports failure by throwing.
class PageStore {
 public:
  // Without a codec, they are not compressed. `least_saving` is as in a ChunkEncoding.
  PageStore(arrow::util::Codec* codec, int least_saving, arrow::MemoryPool* pool)
      : codec_(codec), least_saving_(least_saving), pool_(pool), tail_(pool) {}

  // A page of `levels` and then `values`. The header's sizes and checksum are filled in here.
  void Add(PageHeader header, std::string_view levels, std::string_view values);
  void Add(const StoredPage& page);
  Status WriteTo(arrow::io::OutputStream& sink) const;

  // Both include the headers.
  int64_t stored_bytes() const { return stored_bytes_; }
  int64_t unpacked_bytes() const { return unpacked_bytes_; }
  const std::map<parquet::Encoding::type, int32_t>& pages_by_encoding() const { return pages_; }

 private:
  void Compress(std::string_view levels, std::string_view values, ByteBuffer& out) const;
  bool IsWorthCompressing(std::string_view values);

  void Count(const PageHeader& header, int64_t header_bytes);

  arrow::util::Codec* codec_;
  int least_saving_;
  arrow::MemoryPool* pool_;
  std::vector<std::shared_ptr<arrow::Buffer>> segments_;
  ByteBuffer tail_;  // Small pages gather here.
  int pages_until_trial_ = 0;
  bool is_worth_compressing_ = true;
  int64_t stored_bytes_ = 0;
  int64_t unpacked_bytes_ = 0;
  std::map<parquet::Encoding::type, int32_t> pages_;
};

}  // namespace weir::pq
