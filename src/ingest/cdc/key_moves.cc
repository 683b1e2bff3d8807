#include "ingest/cdc/key_moves.h"

namespace weir::ingest {

Result<bool> KeyMoves::Cursor::HasMore() {
  if (!chunk_.empty() && row_ < RowCount(chunk_)) return true;
  ARROW_ASSIGN_OR_RAISE(const std::optional<Chunk> next, moves_->Next());
  chunk_ = next.value_or(Chunk());
  row_ = 0;
  return next.has_value();
}

Result<std::optional<KeyMove>> KeyMoves::Cursor::Next() {
  ARROW_ASSIGN_OR_RAISE(const bool has_more, HasMore());
  if (!has_more) return std::nullopt;
  const int64_t row = row_++;
  const auto text = [&](size_t column) { return std::string(Strings(*chunk_[column])[row]); };
  return KeyMove{text(1), text(2), text(3), text(4), text(5)};
}

Result<std::optional<KeyMove>> KeyMoves::Cursor::NextAt(std::string_view value) {
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const bool has_more, HasMore());
    const int order = has_more ? Strings(*chunk_[0])[row_].compare(value) : 1;
    if (order >= 0) return order == 0 ? Next() : std::nullopt;
    ++row_;
  }
}

Status KeyMoves::Add(const KeyMove& move) {
  const std::array texts = {&(move.*order_),  &move.place,   &move.old_key,
                            &move.deleted_at, &move.new_key, &move.created_at};
  for (size_t i = 0; i < texts.size(); ++i) {
    if (i == columns_.size()) columns_.emplace_back(context_.pool());
    columns_[i].Append(*texts[i]);
    waiting_bytes_ += std::ssize(*texts[i]) + int64_t{sizeof(int32_t)};
  }
  ++size_;
  return waiting_bytes_ < context_.sizes().chunk ? Status::OK() : Flush();
}

Status KeyMoves::Flush() {
  if (columns_.empty()) return Status::OK();
  Chunk chunk;
  for (StringColumnBuilder& column : columns_) chunk.push_back(column.Finish());
  columns_.clear();
  waiting_bytes_ = 0;
  return sorted_.InsertWhole(chunk, size_);
}

Result<KeyMoves::Cursor> KeyMoves::Read() {
  ARROW_RETURN_NOT_OK(Flush());
  ARROW_RETURN_NOT_OK(sorted_.Seal());
  return Cursor(sorted_.ScanAll(0, context_.sizes().chunk));
}

}  // namespace weir::ingest
