#include "write/handles/block_buffer.h"

namespace weir::write {

void BlockBuffer::Add(std::string_view record, hudi::RowOp op) {
  constexpr size_t kPieceBytes = 255 << 10;
  bytes_ += std::ssize(record);
  ++records_;
  if (op == hudi::RowOp::kInsert) ++counts_.inserts;
  if (op == hudi::RowOp::kUpdate || op == hudi::RowOp::kUpsert) ++counts_.updates;
  if (op == hudi::RowOp::kDelete) ++counts_.deletes;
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

std::vector<std::string_view> BlockBuffer::Between(std::string_view front,
                                                   std::string_view back) const {
  std::vector<std::string_view> content = {front};
  for (const ByteBuffer& piece : pieces_) content.push_back(piece.view());
  content.push_back(back);
  return content;
}

}  // namespace weir::write
