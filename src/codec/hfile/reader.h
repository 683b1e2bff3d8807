#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <string>

#include "base/errors.h"

namespace weir::hfile {

// Reads the cells of an HFile from first to last, and so needs none of its indexes. It holds one
// block. Bad bytes are kCorrupt.
class Reader {
 public:
  // Its bytes hold until the next is read.
  struct Cell {
    std::string_view key;
    std::string_view value;
  };

  static Result<Reader> Open(std::shared_ptr<arrow::io::RandomAccessFile> file,
                             arrow::MemoryPool* pool);

  // The Avro schema of the values. May be empty.
  const std::string& schema() const { return schema_; }

  // Keys never descend.
  Result<std::optional<Cell>> Next();

 private:
  Reader() = default;

  Status ReadInfo(int64_t offset, int64_t end);
  // Returns the next block's body if it has that magic, and otherwise null.
  Result<std::shared_ptr<arrow::Buffer>> ReadBlock(arrow::io::InputStream& in, int64_t& bytes_left,
                                                   std::string_view magic) const;
  Result<Cell> TakeCell();

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  arrow::MemoryPool* pool_ = nullptr;
  bool is_compressed_ = false;
  bool has_tags_ = false;
  bool has_sequence_numbers_ = false;
  std::string schema_;

  std::shared_ptr<arrow::io::InputStream> blocks_;
  int64_t bytes_left_ = 0;
  uint64_t cells_left_ = 0;
  std::shared_ptr<arrow::Buffer> block_;
  std::string_view rest_;  // What is unread of `block_`.
  std::string last_key_;
};

}  // namespace weir::hfile
