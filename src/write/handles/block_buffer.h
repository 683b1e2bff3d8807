#pragma once

#include <string_view>
#include <vector>

#include "hudi/version_merger.h"
#include "memory/byte_buffer.h"

namespace weir::write {

// The encoded records of one log block, in pieces so that growing never copies them.
class BlockBuffer {
 public:
  explicit BlockBuffer(arrow::MemoryPool* pool) : pool_(pool) {}

  void Add(std::string_view record, hudi::RowOp op);
  void Clear() { *this = BlockBuffer(pool_); }

  int64_t records() const { return records_; }
  int64_t bytes() const { return bytes_; }
  const hudi::ChangeCounts& counts() const { return counts_; }

  // `front`, the records and `back`.
  std::vector<std::string_view> Between(std::string_view front, std::string_view back) const;

 private:
  arrow::MemoryPool* pool_;
  std::vector<ByteBuffer> pieces_;
  int64_t bytes_ = 0;
  int64_t records_ = 0;
  hudi::ChangeCounts counts_;
};

}  // namespace weir::write
