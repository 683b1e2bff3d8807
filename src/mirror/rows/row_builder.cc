#include "mirror/rows/row_builder.h"

#include <arrow/record_batch.h>

#include "base/text.h"
#include "ingest/cdc/log_position.h"
#include "ingest/cdc/row_state.h"
#include "schema/table_schema.h"

namespace weir::mirror {
namespace {

std::shared_ptr<arrow::Schema> SchemaOfRows(const Layout& layout, Extras extras) {
  if (extras == Extras::kNone) return layout.columns;
  arrow::FieldVector fields = layout.columns->fields();
  fields.push_back(arrow::field(schema::kIsDeletedColumn, arrow::boolean()));
  if (extras == Extras::kEvents) {
    for (const char* name : {ingest::kPositionColumn, ingest::kNoteColumn})
      fields.push_back(arrow::field(name, arrow::utf8()));
  }
  return arrow::schema(std::move(fields));
}

}  // namespace

RowBuilder::RowBuilder(const Layout& layout, Extras extras, const Context& context, FeedState& feed)
    : layout_(layout),
      extras_(extras),
      feed_(feed),
      schema_(SchemaOfRows(layout, extras)),
      least_row_bytes_(std::max(LeastRowBytes(schema_->fields()), kRowOverheadBytes)),
      most_bytes_(context.sizes().run / 2) {
  for (const auto& field : schema_->fields()) columns_.emplace_back(field->type(), context.pool());
}

void RowBuilder::EndRow(size_t bytes, bool deletes, std::string_view note) {
  ++rows_;
  bytes_ += std::max(static_cast<int64_t>(bytes), least_row_bytes_);
  if (extras_ == Extras::kNone) return;
  const size_t first = layout_.forms.size();
  columns_[first].Flag(deletes);
  if (extras_ != Extras::kEvents) return;
  columns_[first + 1].Text(ingest::PositionInOrder(feed_.events));
  note.empty() ? columns_[first + 2].Null() : columns_[first + 2].Text(note);
}

Status RowBuilder::GiveUp(std::string reason) {
  feed_.upset.reason = std::move(reason);
  return InvalidInput(feed_.upset.reason);
}

Status RowBuilder::RefuseValue(size_t column) {
  const SourceColumn& source = layout_.source.columns[column];
  feed_.upset.text_column = source.number;
  return GiveUp(Concat("column ", source.name, " has a value that does not fit ",
                       *schema_->field(static_cast<int>(column))->type(),
                       ", and so becomes a string"));
}

std::shared_ptr<arrow::RecordBatch> RowBuilder::Finish() {
  if (rows_ == 0) return nullptr;
  Chunk chunk;
  for (ColumnWriter& column : columns_) chunk.push_back(column.Finish());
  return arrow::RecordBatch::Make(schema_, rows_, std::move(chunk));
}

Result<std::shared_ptr<arrow::RecordBatch>> RowFeed::NextBatch(const Context& context) {
  if (next_ == producers_.size()) return nullptr;
  RowBuilder builder(layout_, extras_, context, state_);
  while (next_ < producers_.size() && !builder.is_full()) {
    ARROW_ASSIGN_OR_RAISE(const bool has_more, producers_[next_](builder));
    if (!has_more) producers_[next_++] = nullptr;
  }
  return builder.Finish();
}

Status RowFeed::Prepare(const Context& context, const input::InputExpectation& /*expectation*/) {
  context_ = &context;
  return Status::OK();
}

Result<std::optional<input::InputSplit>> RowFeed::NextSplit() {
  if (context_ == nullptr) return std::nullopt;
  auto read = [this, context = std::exchange(context_, nullptr)] { return NextBatch(*context); };
  input::InputSplit split{.name = name_};
  ARROW_ASSIGN_OR_RAISE(split.batches, arrow::RecordBatchReader::MakeFromIterator(
                                           arrow::MakeFunctionIterator(std::move(read)),
                                           SchemaOfRows(layout_, extras_)));
  return split;
}

}  // namespace weir::mirror
