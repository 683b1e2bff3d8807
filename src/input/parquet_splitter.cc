#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/util/iterator.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/metadata.h>

#include "input/binary_readers.h"
#include "schema/column_names.h"

namespace weir::input {
namespace {

Result<std::shared_ptr<arrow::RecordBatch>> WithRangeIndex(const arrow::RecordBatch& rows,
                                                           const PandasNotes::Range& index,
                                                           int64_t first_row,
                                                           arrow::MemoryPool* pool) {
  arrow::Int64Builder numbers(pool);
  for (int64_t row = first_row; row < first_row + rows.num_rows(); ++row) {
    // Unsigned, since the product may overflow where the sum is in range.
    ARROW_RETURN_NOT_OK(numbers.Append(
        static_cast<int64_t>(index.start + (static_cast<uint64_t>(row) * index.step))));
  }
  ARROW_ASSIGN_OR_RAISE(const auto column, numbers.Finish());
  return rows.AddColumn(0, index.name, column);
}

}  // namespace

ParquetSplitter::ParquetSplitter(pq::ParquetFile file, std::string name,
                                 const InputExpectation& expected)
    : file_(std::move(file)), name_(std::move(name)), wanted_(file_.schema()) {
  const auto& footer = file_.metadata().key_value_metadata();
  if (const int note = footer != nullptr ? footer->FindKey(PandasNotes::kKey) : -1; note >= 0) {
    pandas_ = arrow::key_value_metadata({PandasNotes::kKey}, {footer->value(note)});
    index_ = PandasNotes::Of(pandas_.get()).named_range;
    // The note outlives a filter or a slice.
    if (index_ && (index_->rows != file_.metadata().num_rows() ||
                   schema::NameIndex(wanted_->field_names()).Has(index_->name))) {
      index_.reset();
    }
  }
  if (!expected.ignores_other_columns()) return;
  const schema::NameIndex names(expected.columns->field_names());
  arrow::FieldVector fields = wanted_->fields();
  std::erase_if(fields, [&](const auto& field) { return !names.Has(field->name()); });
  // With none of the expected columns there, the error should be able to list those that are.
  if (!fields.empty()) wanted_ = arrow::schema(fields);
}

bool ParquetSplitter::done() const { return next_row_group_ == file_.metadata().num_row_groups(); }

double ParquetSplitter::share_done() const {
  return static_cast<double>(next_row_group_) / std::max(file_.metadata().num_row_groups(), 1);
}

Result<InputSplit> ParquetSplitter::Next(int64_t run_bytes, arrow::MemoryPool* pool) {
  InputSplit split{.name = name_, .first_row = next_row_};
  std::vector<int> row_groups;
  for (int64_t bytes = 0; !done() && bytes < run_bytes; ++next_row_group_) {
    const auto row_group = file_.metadata().RowGroup(next_row_group_);
    row_groups.push_back(next_row_group_);
    bytes += row_group->total_byte_size();
    next_row_ += row_group->num_rows();
  }
  ARROW_ASSIGN_OR_RAISE(split.batches, file_.Read(row_groups, *wanted_, run_bytes));
  if (pandas_ == nullptr) return split;
  auto next = [batches = split.batches, notes = pandas_, index = index_, row = split.first_row,
               pool]() mutable -> Result<std::shared_ptr<arrow::RecordBatch>> {
    ARROW_ASSIGN_OR_RAISE(auto batch, batches->Next());
    if (batch == nullptr) return batch;
    if (index) ARROW_RETURN_NOT_OK(WithRangeIndex(*batch, *index, row, pool).Value(&batch));
    row += batch->num_rows();
    return batch->ReplaceSchemaMetadata(notes);
  };
  ARROW_ASSIGN_OR_RAISE(split.batches, arrow::RecordBatchReader::MakeFromIterator(
                                           arrow::MakeFunctionIterator(std::move(next)), wanted_));
  return split;
}

}  // namespace weir::input
