#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/util/type_fwd.h>

#include <memory>

#include "codec/parquet/pages/page_header.h"
#include "memory/byte_buffer.h"

namespace weir::pq {

// What our own decoding fails with for bytes that it does not expect, whether they are damaged or
// just rare. Arrow's reader can tell which.
Status UnusualPage();
bool IsUnusualPage(const Status& status);

// The pages of one column chunk, checked and decompressed. Like ByteBuffer, it reports failure by
// throwing.
class PageSource {
 public:
  // `chunk` must be able to peek. No page is larger than `most_bytes` once it is decompressed.
  PageSource(std::shared_ptr<arrow::io::InputStream> chunk, arrow::Compression::type codec,
             int64_t most_bytes, arrow::MemoryPool* pool);
  ~PageSource();

  // The next page, which must exist. Its bytes hold until the next call.
  std::pair<PageHeader, std::string_view> Next();

 private:
  Result<PageHeader> ReadHeader();
  // Room for just so many bytes, where a buffer that doubles could exceed what was planned.
  uint8_t* Room(ByteBuffer& buffer, size_t bytes) const;

  std::shared_ptr<arrow::io::InputStream> chunk_;
  std::unique_ptr<arrow::util::Codec> codec_;
  int64_t most_bytes_;
  arrow::MemoryPool* pool_;
  ByteBuffer page_;
};

}  // namespace weir::pq
