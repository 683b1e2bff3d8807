#include "format/parquet_constants.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/iterator.h>

#include "format/parquet_bounds.h"

namespace weir {
namespace {

std::optional<std::string> OnlyText(const ParquetFile& file, const std::vector<int>& row_groups,
                                    const arrow::Field& field) {
  if (field.type()->id() != arrow::Type::STRING) return std::nullopt;
  std::optional<expr::Value> only;
  for (const int row_group : row_groups) {
    const expr::Bounds bounds = BoundsOfColumn(file, row_group, field.name(), *field.type());
    if (bounds.may_be_null || bounds.ranges.size() != 1) return std::nullopt;
    const auto& [min, max] = bounds.ranges[0];
    if (!min || min != max || (only && only != min)) return std::nullopt;
    only = min;
  }
  return only ? std::optional(std::get<std::string>(*only)) : std::nullopt;
}

}  // namespace

Result<std::shared_ptr<arrow::RecordBatchReader>> ReadSparingConstants(
    const ParquetFile& file, const std::vector<int>& row_groups, const arrow::Schema& wanted,
    int64_t batch_bytes, arrow::MemoryPool* pool) {
  arrow::FieldVector varying;
  arrow::FieldVector constant;
  std::vector<std::string> texts;
  // The reader sizes its batches without them, but allows this much for each row.
  int64_t room = kRowOverheadBytes;
  for (const auto& field : wanted.fields()) {
    const std::optional<std::string> text = OnlyText(file, row_groups, *field);
    if (!text || std::ssize(*text) + 4 > room) {
      varying.push_back(field);
      continue;
    }
    room -= std::ssize(*text) + 4;
    constant.push_back(field);
    texts.push_back(*text);
  }
  ARROW_ASSIGN_OR_RAISE(auto decoded, file.Read(row_groups, arrow::Schema(varying), batch_bytes));
  if (constant.empty()) return decoded;
  constant.insert(constant.begin(), decoded->schema()->fields().begin(),
                  decoded->schema()->fields().end());
  const auto schema = arrow::schema(std::move(constant));
  const auto next = [decoded, texts, schema,
                     pool]() -> Result<std::shared_ptr<arrow::RecordBatch>> {
    ARROW_ASSIGN_OR_RAISE(auto batch, decoded->Next());
    if (batch == nullptr) return batch;
    arrow::ArrayVector columns = batch->columns();
    for (const std::string& text : texts) {
      ARROW_ASSIGN_OR_RAISE(
          columns.emplace_back(),
          arrow::MakeArrayFromScalar(arrow::StringScalar(text), batch->num_rows(), pool));
    }
    return arrow::RecordBatch::Make(schema, batch->num_rows(), std::move(columns));
  };
  return arrow::RecordBatchReader::MakeFromIterator(arrow::MakeFunctionIterator(next), schema);
}

}  // namespace weir
