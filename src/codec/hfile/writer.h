#pragma once

#include <arrow/io/type_fwd.h>

#include <map>
#include <string>

#include "base/errors.h"
#include "base/time.h"
#include "columns/string_column.h"
#include "memory/byte_buffer.h"

namespace weir::hfile {

// Writes an HFile as HBase does, with gzip, checksums and a Bloom filter, so that both of Hudi's
// readers take it. It holds one block, and the keys.
class Writer {
 public:
  // The file starts where `out` is, which must outlive this.
  Writer(arrow::io::OutputStream& out, arrow::MemoryPool* pool)
      : out_(out), pool_(pool), cells_(pool), index_(pool), keys_(pool) {}

  // Keys must ascend in the order of their bytes.
  Status Add(std::string_view key, std::string_view value);

  // There must have been a cell. It leaves the stream open, and returns the file's size.
  Result<int64_t> Finish(std::string_view schema, TimePoint now);

 private:
  Status WriteBlock(std::string_view magic, std::string_view body);
  // Writes a block, and adds its entry to `index`.
  Status WriteIndexed(std::string_view magic, std::string_view body, std::string_view first_key,
                      ByteBuffer& index);
  Status FlushCells();
  std::string FileInfo(std::string_view schema, TimePoint now) const;

  arrow::io::OutputStream& out_;
  arrow::MemoryPool* pool_;
  ByteBuffer cells_;
  ByteBuffer index_;
  StringColumnBuilder keys_;
  std::string first_key_;
  std::string first_key_of_block_;
  std::string last_key_;
  std::map<std::string_view, int64_t> last_block_of_magic_;
  int64_t size_ = 0;
  int64_t plain_bytes_ = 0;
  int64_t key_bytes_ = 0;
  int64_t value_bytes_ = 0;
  int64_t count_ = 0;
  int64_t data_blocks_ = 0;
};

}  // namespace weir::hfile
