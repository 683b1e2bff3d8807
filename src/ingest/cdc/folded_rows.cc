#include "ingest/cdc/folded_rows.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>

namespace weir::ingest {
namespace {

class FoldedRows : public input::RowSource {
 public:
  FoldedRows(std::shared_ptr<spine::Spine> rows, const scan::Snapshot& table,
             std::shared_ptr<arrow::Schema> columns)
      : rows_(std::move(rows)),
        first_column_(static_cast<int64_t>(table.merge_rule().first_payload_column()) + 1),
        columns_(std::move(columns)) {}

  Result<std::optional<input::InputSplit>> NextSplit() override {
    if (rows_ == nullptr) return std::nullopt;
    const std::shared_ptr<ChunkStream> versions =
        std::exchange(rows_, nullptr)->Scan(0, context_->sizes().run / 2);
    auto read = [this, versions]() -> Result<std::shared_ptr<arrow::RecordBatch>> {
      ARROW_ASSIGN_OR_RAISE(const std::optional<Chunk> chunk, versions->Next());
      return chunk ? ToRows(*chunk) : std::shared_ptr<arrow::RecordBatch>();
    };
    input::InputSplit split{.name = "the changes"};
    ARROW_ASSIGN_OR_RAISE(split.batches,
                          arrow::RecordBatchReader::MakeFromIterator(
                              arrow::MakeFunctionIterator(std::move(read)), columns_));
    return split;
  }

 private:
  Status Prepare(const Context& context, const input::InputExpectation& /*expectation*/) override {
    context_ = &context;
    return Status::OK();
  }

  Result<std::shared_ptr<arrow::RecordBatch>> ToRows(const Chunk& versions) const {
    const auto first = versions.begin() + first_column_;
    auto rows = arrow::RecordBatch::Make(columns_, RowCount(versions),
                                         Chunk(first, first + columns_->num_fields()));
    const int own = columns_->GetFieldIndex(schema::kIsDeletedColumn);
    const auto given =
        own < 0 ? nullptr : std::dynamic_pointer_cast<arrow::BooleanArray>(rows->column(own));
    if (own >= 0 && given == nullptr) return rows;
    arrow::BooleanBuilder flags(context_->pool());
    for (int64_t row = 0; row < rows->num_rows(); ++row) {
      const bool deletes = hudi::IsDelete(hudi::OpsOf(versions)[row]);
      ARROW_RETURN_NOT_OK(!deletes && given != nullptr && given->IsNull(row)
                              ? flags.AppendNull()
                              : flags.Append(deletes));
    }
    ARROW_ASSIGN_OR_RAISE(const auto column, flags.Finish());
    return own < 0 ? rows->AddColumn(rows->num_columns(), schema::kIsDeletedColumn, column)
                   : rows->SetColumn(own, columns_->field(own), column);
  }

  std::shared_ptr<spine::Spine> rows_;
  int64_t first_column_;
  std::shared_ptr<arrow::Schema> columns_;
  const Context* context_ = nullptr;
};

}  // namespace

std::unique_ptr<input::RowSource> SourceOfFolded(std::shared_ptr<spine::Spine> rows,
                                                 const scan::Snapshot& table,
                                                 std::shared_ptr<arrow::Schema> columns) {
  return std::make_unique<FoldedRows>(std::move(rows), table, std::move(columns));
}

}  // namespace weir::ingest
