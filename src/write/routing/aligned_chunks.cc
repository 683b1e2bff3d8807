#include "write/routing/aligned_chunks.h"

namespace weir::write {
namespace {

std::string_view LastKeyOf(const Chunk& rows) {
  return Strings(*rows[hudi::kKeyColumn])[RowCount(rows) - 1];
}

Status ReadInto(Chunk& chunk, ChunkStream& stream) {
  ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> next, stream.Next());
  chunk = std::move(next).value_or(Chunk());
  return Status::OK();
}

}  // namespace

Result<std::optional<Chunk>> AlignedChunks::Next() {
  if (current_.empty() || at_ == RowCount(current_)) {
    ARROW_RETURN_NOT_OK(ReadInto(current_, rows_));
    at_ = 0;
  }
  if (current_.empty()) return std::nullopt;
  const Strings keys(*current_[hudi::kKeyColumn]);
  while (other_.empty() || LastKeyOf(other_) < keys[at_]) {
    ARROW_RETURN_NOT_OK(ReadInto(other_, others_));
    other_at_ = 0;
    if (other_.empty()) break;
  }
  int64_t end = RowCount(current_);
  if (!other_.empty()) end = keys.Seek(std::string(LastKeyOf(other_)) + '\0', at_, end);
  WEIR_ASSERT(end > at_);
  Chunk part;
  for (const ColumnPtr& column : current_) part.push_back(column->Slice(at_, end - at_));
  at_ = end;
  return part;
}

std::optional<int64_t> AlignedChunks::Find(std::string_view key) {
  if (other_.empty()) return std::nullopt;
  const Strings keys(*other_[hudi::kKeyColumn]);
  other_at_ = keys.Seek(key, other_at_, RowCount(other_));
  if (other_at_ == RowCount(other_) || keys[other_at_] != key) return std::nullopt;
  return other_at_;
}

}  // namespace weir::write
