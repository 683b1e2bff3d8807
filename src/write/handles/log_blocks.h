#pragma once

#include <arrow/io/interfaces.h>

#include <string_view>
#include <vector>

#include "hudi/base_file/base_file_writer.h"
#include "hudi/version_merger.h"
#include "memory/byte_buffer.h"

// The content of log blocks on its way to a file, which must be told its size first.
namespace weir::write {

inline void CountChange(hudi::RowOp op, hudi::ChangeCounts& counts) {
  if (op == hudi::RowOp::kInsert) ++counts.inserts;
  if (op == hudi::RowOp::kUpdate || op == hudi::RowOp::kUpsert) ++counts.updates;
  if (op == hudi::RowOp::kDelete) ++counts.deletes;
}

// The encoded records of one log block, in pieces so that growing never copies them.
class BlockBuffer {
 public:
  explicit BlockBuffer(arrow::MemoryPool* pool) : pool_(pool) {}

  void Add(std::string_view record, hudi::RowOp op) {
    Count(op);
    Append(record);
  }

  void Count(hudi::RowOp op) {
    ++records_;
    CountChange(op, counts_);
  }

  void Append(std::string_view record) {
    constexpr size_t kPieceBytes = 255 << 10;
    bytes_ += std::ssize(record);
    while (!record.empty()) {
      if (pieces_.empty() || pieces_.back().size() == kPieceBytes) {
        const bool is_first = pieces_.empty();  // Most blocks are small.
        pieces_.emplace_back(pool_).Reserve(is_first ? 0 : kPieceBytes);
      }
      const std::string_view part = record.substr(0, kPieceBytes - pieces_.back().size());
      pieces_.back().Append(part);
      record.remove_prefix(part.size());
    }
  }
  void Clear() { *this = BlockBuffer(pool_); }

  int64_t records() const { return records_; }
  int64_t bytes() const { return bytes_; }
  const hudi::ChangeCounts& counts() const { return counts_; }

  // `front`, the records and `back`.
  std::vector<std::string_view> Between(std::string_view front, std::string_view back) const {
    std::vector<std::string_view> content = {front};
    for (const ByteBuffer& piece : pieces_) content.push_back(piece.view());
    content.push_back(back);
    return content;
  }

 private:
  arrow::MemoryPool* pool_;
  std::vector<ByteBuffer> pieces_;
  int64_t bytes_ = 0;
  int64_t records_ = 0;
  hudi::ChangeCounts counts_;
};

// Lets a Parquet writer fill a BlockBuffer, which must outlive it.
class BlockSink : public arrow::io::OutputStream {
 public:
  explicit BlockSink(BlockBuffer& block) : block_(block) {}

  Status Write(const void* data, int64_t size) override {
    return Guarded([&] {
      block_.Append({static_cast<const char*>(data), static_cast<size_t>(size)});
      return Status::OK();
    });
  }
  Result<int64_t> Tell() const override { return block_.bytes(); }
  Status Close() override { return Status::OK(); }
  bool closed() const override { return false; }

 private:
  BlockBuffer& block_;
};

}  // namespace weir::write
