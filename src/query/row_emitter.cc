#include "query/row_emitter.h"

#include "columns/chunk.h"

namespace weir::query {

RowEmitter::RowEmitter(const sql::QueryPlan& query, std::vector<sql::ColumnId> layout,
                       const Workspace& work, const Sink& sink, std::function<void()> pause)
    : layout_(std::move(layout)),
      types_(query.TypesOf(layout_)),
      work_(work),
      sink_(sink),
      pause_(std::move(pause)),
      weights_(work.pool()) {
  arrow::FieldVector fields;
  for (const auto& type : types_) fields.push_back(arrow::field("", type));
  bytes_beside_row_ = kRowOverheadBytes + LeastRowBytes(fields);
}

void RowEmitter::Add(std::string_view first, std::string_view second, int64_t weight) {
  if (!rows_) rows_.emplace(types_, work_.pool(), 0);
  const std::string_view row = second.empty() ? first : row_.assign(first).append(second);
  rows_->Append(row);
  weights_.AppendValue(weight);
  bytes_ += std::ssize(row) + bytes_beside_row_;
  if (bytes_ >= work_.sizes().chunk) Flush();
}

void RowEmitter::Flush() {
  if (!rows_) return;
  const auto count = static_cast<int64_t>(weights_.size() / sizeof(int64_t));
  Delta delta{.weights =
                  arrow::ArrayData::Make(arrow::int64(), count, {nullptr, weights_.Finish()}, 0)};
  Chunk columns = rows_->Finish();
  for (size_t i = 0; i < layout_.size(); ++i) delta.columns[layout_[i]] = std::move(columns[i]);
  rows_.reset();
  bytes_ = 0;
  pause_();
  sink_(delta);
}

}  // namespace weir::query
