#include "write/handles/stamped_rows.h"

#include <charconv>

#include "columns/string_column.h"
#include "write/intake/schema_change.h"

namespace weir::write {
namespace {

ColumnPtr CommitTimes(const std::string& instant, int64_t rows, arrow::MemoryPool* pool) {
  StringColumnBuilder column(pool);
  column.Reserve(rows, rows * instant.size());
  for (int64_t row = 0; row < rows; ++row) column.Append(instant);
  return column.Finish();
}

ColumnPtr SequenceNumbers(TaskScope& scope, int64_t rows) {
  constexpr size_t kMostDigits = 20;
  std::string text = Concat(scope.transaction.instant(), "_", scope.number, "_");
  const size_t prefix = text.size();
  text.resize(prefix + kMostDigits);
  StringColumnBuilder column(scope.context.pool());
  column.Reserve(rows, rows * (prefix + (kMostDigits / 2)));
  for (int64_t row = 0; row < rows; ++row) {
    const char* end = std::to_chars(&text[prefix], &text[text.size()], scope.rows_stamped++).ptr;
    column.Append({text.data(), end});
  }
  return column.Finish();
}

}  // namespace

Chunk StampsFor(TaskScope& scope, int64_t rows) {
  return {CommitTimes(scope.transaction.instant(), rows, scope.context.pool()),
          SequenceNumbers(scope, rows)};
}

std::vector<std::string> StampedRows::PayloadNames(const schema::TableSchema& schema) {
  std::vector<std::string> names = schema.data->field_names();
  names.insert(names.begin(),
               {schema::kCommitTimeColumn, schema::kSequenceColumn, schema::kRecordKeyColumn});
  return names;
}

Result<bool> StampedRows::HasMore() {
  if (!peeked_) ARROW_RETURN_NOT_OK(rows_->Next().Value(&peeked_));
  return peeked_.has_value();
}

Result<std::optional<Chunk>> StampedRows::Next() {
  ARROW_RETURN_NOT_OK(HasMore());
  std::optional<Chunk> chunk = std::exchange(peeked_, std::nullopt);
  if (!chunk) return chunk;
  arrow::MemoryPool* pool = scope_.context.pool();
  const int64_t rows = RowCount(*chunk);
  rows_left_ -= rows;
  const auto payload = static_cast<int64_t>(scope_.snapshot.merge_rule().first_payload_column());
  if (std::ssize(*chunk) == payload) {  // The input of a delete.
    ARROW_RETURN_NOT_OK(AppendNullColumns(scope_.snapshot.schema.data->fields(), *chunk, pool));
  } else if (scope_.input_columns != scope_.snapshot.schema.data) {
    ARROW_ASSIGN_OR_RAISE(chunk,
                          ConvertPayload(*chunk, scope_.snapshot.merge_rule(), scope_.input_columns,
                                         scope_.snapshot.schema.data, pool));
  }
  chunk->insert(chunk->begin() + payload,
                {CommitTimes(scope_.transaction.instant(), rows, pool),
                 SequenceNumbers(scope_, rows), (*chunk)[hudi::kKeyColumn]});
  return chunk;
}

}  // namespace weir::write
