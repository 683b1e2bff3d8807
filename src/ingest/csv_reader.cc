#include "ingest/csv_reader.h"

#include <arrow/array/builder_base.h>
#include <arrow/csv/parser.h>
#include <arrow/record_batch.h>

#include "base/text.h"
#include "format/table_schema.h"
#include "ingest/json_values.h"
#include "ingest/text_window.h"

namespace weir {
namespace {

// The rows of a file, a block at a time, split into cells by Arrow's parser. Arrow's own reader
// guesses types from the first block alone, and takes a quote that is never closed for a value.
class CsvBlocks {
 public:
  static Result<std::unique_ptr<CsvBlocks>> Open(InputFile& file, const Workspace& work) {
    ARROW_ASSIGN_OR_RAISE(auto stream, file.Stream());
    auto blocks = std::make_unique<CsvBlocks>(std::move(stream), file.csv_separator(), work);
    ARROW_ASSIGN_OR_RAISE(const bool has_header, blocks->Parse(/*max_rows=*/1));
    for (int column = 0; has_header && column < blocks->block_->num_cols(); ++column) {
      ARROW_RETURN_NOT_OK(blocks->ForEachCell(column, [&](std::string_view name, bool) {
        blocks->names_.emplace_back(name);
        return Status::OK();
      }));
    }
    return blocks;
  }

  CsvBlocks(std::shared_ptr<arrow::io::InputStream> stream, char separator, const Workspace& work)
      : window_(std::move(stream), work), pool_(work.pool()) {
    options_.delimiter = separator;
    options_.newlines_in_values = true;
  }

  const std::vector<std::string>& names() const { return names_; }
  int64_t rows() const { return block_->num_rows(); }

  // Returns false at the end.
  Result<bool> Next() { return Parse(arrow::csv::kMaxParserNumRows); }

  // `visit` gets a cell's text, and whether it was quoted.
  template <typename Visit>
  Status ForEachCell(int column, const Visit& visit) const {
    int64_t row = first_row_;
    Status failure;
    std::ignore = block_->VisitColumn(column, [&](const uint8_t* text, uint32_t size, bool quoted) {
      Status status = visit({reinterpret_cast<const char*>(text), size}, quoted);
      if (!status.ok()) failure = At(Concat("row ", row, ", column ", names_[column]), status);
      ++row;
      return status;
    });
    return failure;
  }

 private:
  Result<bool> Parse(int max_rows) {
    if (block_ != nullptr) first_row_ += block_->num_rows();
    const int columns = names_.empty() ? -1 : static_cast<int>(names_.size());
    while (true) {
      block_ =
          std::make_unique<arrow::csv::BlockParser>(pool_, options_, columns, first_row_, max_rows);
      uint32_t parsed = 0;
      // For the header, the only failure is that its line is not whole yet.
      const Status status = block_->Parse(window_.text(), &parsed);
      if (status.IsOutOfMemory()) return At(Concat("row ", first_row_), status);
      if (!status.ok() && columns > 0) {
        return status.WithMessage(status.message(), "; is the file cut short, or a quote missing?");
      }
      window_.Consume(parsed);
      if (block_->num_rows() > 0) return true;
      ARROW_ASSIGN_OR_RAISE(const bool has_more, At(Concat("row ", first_row_), window_.Extend()));
      if (has_more) continue;
      if (Trim(window_.text()).empty()) return false;
      return InvalidInput("row ", first_row_, ": a quote is never closed; is the file cut short?");
    }
  }

  TextWindow window_;
  arrow::MemoryPool* pool_;
  arrow::csv::ParseOptions options_;
  std::vector<std::string> names_;
  std::unique_ptr<arrow::csv::BlockParser> block_;
  int64_t first_row_ = 0;  // Of the block. The header is row 0.
};

class CsvReader : public arrow::RecordBatchReader {
 public:
  CsvReader(std::unique_ptr<CsvBlocks> blocks, const InputExpectation& expected,
            arrow::MemoryPool* pool)
      : blocks_(std::move(blocks)), pool_(pool) {
    arrow::FieldVector fields;
    for (int column = 0; column < std::ssize(blocks_->names()); ++column) {
      const std::string& name = blocks_->names()[column];
      const auto known = expected.columns->GetFieldByName(name);
      if (known == nullptr && expected.ignores_other_columns()) continue;
      if (known == nullptr && !IsMetaColumn(name)) unknown_ = name;
      fields.push_back(arrow::field(name, known != nullptr ? known->type() : arrow::utf8()));
      columns_.push_back(column);
    }
    schema_ = arrow::schema(std::move(fields));
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    *batch = nullptr;
    ARROW_ASSIGN_OR_RAISE(const bool has_rows, blocks_->Next());
    if (!has_rows) return Status::OK();
    if (unknown_)
      return InvalidInput("column ", Quoted(*unknown_), " is not in the table; drop or rename it");
    arrow::ArrayVector arrays(columns_.size());
    for (int i = 0; i < schema_->num_fields(); ++i) {
      ARROW_ASSIGN_OR_RAISE(arrays[i], Convert(columns_[i], schema_->field(i)->type()));
    }
    *batch = arrow::RecordBatch::Make(schema_, blocks_->rows(), std::move(arrays));
    return Status::OK();
  }

 private:
  Result<std::shared_ptr<arrow::Array>> Convert(int column,
                                                const std::shared_ptr<arrow::DataType>& type) {
    ARROW_ASSIGN_OR_RAISE(const auto builder, arrow::MakeBuilder(type, pool_));
    ARROW_RETURN_NOT_OK(builder->Reserve(blocks_->rows()));
    // In a column of text "NA" may be Namibia, so there only an empty cell without quotes is null.
    const bool is_text = arrow::is_binary_like(type->id());
    const bool is_nested = type->num_fields() > 0;
    ARROW_RETURN_NOT_OK(blocks_->ForEachCell(column, [&](std::string_view text, bool quoted) {
      if (is_text ? text.empty() && !quoted : IsNullWord(text)) return builder->AppendNull();
      return is_nested ? AppendJsonText(text, *type, *builder)
                       : AppendParsed(text, *type, *builder);
    }));
    return builder->Finish();
  }

  std::unique_ptr<CsvBlocks> blocks_;
  arrow::MemoryPool* pool_;
  std::vector<int> columns_;  // Of the file, for each of the schema.
  std::shared_ptr<arrow::Schema> schema_;
  std::optional<std::string> unknown_;
};

}  // namespace

Status ObserveCsv(InputFile& file, ShapeGuess& row, const Workspace& work) {
  ARROW_ASSIGN_OR_RAISE(const auto blocks, CsvBlocks::Open(file, work));
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const bool has_rows, blocks->Next());
    if (!has_rows) return Status::OK();
    for (int column = 0; column < std::ssize(blocks->names()); ++column) {
      ShapeGuess& shape = row.Field(blocks->names()[column]);
      ARROW_RETURN_NOT_OK(blocks->ForEachCell(column, [&](std::string_view text, bool) {
        // There is no guess either for a column that is nested in a JSON file of the same input.
        TypeGuess* guess = text.empty() ? nullptr : shape.AsScalar();
        if (guess != nullptr && !IsNullWord(text)) guess->Observe(text);
        return Status::OK();
      }));
    }
  }
}

Result<std::shared_ptr<arrow::RecordBatchReader>> ReadCsv(InputFile& file,
                                                          const InputExpectation& expected,
                                                          const Workspace& work) {
  ARROW_ASSIGN_OR_RAISE(auto blocks, CsvBlocks::Open(file, work));
  ARROW_RETURN_NOT_OK(expected.CheckSpelling(blocks->names()));
  return std::make_shared<CsvReader>(std::move(blocks), expected, work.pool());
}

}  // namespace weir
