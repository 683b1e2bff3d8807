#include "ingest/text_input.h"

#include <arrow/record_batch.h>

#include "ingest/csv_reader.h"
#include "ingest/json_reader.h"
#include "write/schema_change.h"

namespace weir {

class TextInput::Reader : public arrow::RecordBatchReader {
 public:
  Reader(TextInput& input, InputFile file)
      : input_(input), file_(std::move(file)), expected_(input.expected_) {}

  Status Open() {
    if (expected_.columns == nullptr)
      ARROW_RETURN_NOT_OK(input_.GuessColumns().Value(&expected_.columns));
    return (file_.format() == InputFormat::kCsv ? ReadCsv : ReadJsonLines)(file_, expected_,
                                                                           input_.work_)
        .Value(&rows_);
  }

  std::shared_ptr<arrow::Schema> schema() const override { return rows_->schema(); }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    const Status status = Blame(ErrorKind::kInvalidInput, rows_->ReadNext(batch));
    if (Is(ErrorKind::kInvalidInput, status) && expected_.columns == input_.expected_.columns &&
        !expected_.ignores_other_columns()) {
      ARROW_RETURN_NOT_OK(GoOnWider(status, batch));
    } else {
      ARROW_RETURN_NOT_OK(status);
    }
    if (*batch != nullptr) rows_given_ += (*batch)->num_rows();
    return Status::OK();
  }

 private:
  Status GoOnWider(const Status& failure, std::shared_ptr<arrow::RecordBatch>* batch) {
    rows_ = nullptr;
    ARROW_ASSIGN_OR_RAISE(expected_.columns, input_.GuessColumns());
    if (expected_.columns == input_.expected_.columns) return failure;
    ARROW_RETURN_NOT_OK(Open());
    for (int64_t skip = rows_given_;; skip -= (*batch)->num_rows()) {
      ARROW_RETURN_NOT_OK(rows_->ReadNext(batch));
      if (*batch == nullptr) return Status::OK();
      if ((*batch)->num_rows() <= skip) continue;
      *batch = (*batch)->Slice(skip);
      return Status::OK();
    }
  }

  TextInput& input_;
  InputFile file_;
  InputExpectation expected_;
  std::shared_ptr<arrow::RecordBatchReader> rows_;
  int64_t rows_given_ = 0;
};

Status TextInput::Add(InputFile& file) {
  if (expected_.ignores_other_columns()) return Status::OK();
  ARROW_RETURN_NOT_OK(InInputFile(file.name(), file.Seekable()));
  files_.push_back(file);
  return Status::OK();
}

Result<std::shared_ptr<arrow::RecordBatchReader>> TextInput::Read(const InputFile& file) {
  auto reader = std::make_shared<Reader>(*this, file);
  ARROW_RETURN_NOT_OK(reader->Open());
  return reader;
}

// A table keeps its types for good, so they come from all of the text, not from a sample.
Result<std::shared_ptr<arrow::Schema>> TextInput::GuessColumns() {
  const std::scoped_lock lock(mutex_);
  if (guessed_ != nullptr) return guessed_;
  ShapeGuess row;
  row.AsObject();
  for (InputFile& file : files_) {
    const Status status =
        Blame(ErrorKind::kInvalidInput, Guarded([&] {
                return (file.format() == InputFormat::kCsv ? ObserveCsv : ObserveJsonLines)(
                    file, row, work_);
              }));
    // For a table that has columns, the file's own reader will say better what is wrong with it.
    if (expected_.columns == nullptr || !Is(ErrorKind::kInvalidInput, status)) {
      ARROW_RETURN_NOT_OK(At(file.name(), status));
    }
  }
  // As numbers, "1.1" and "1.10" would be one key.
  for (const std::string& path : expected_.identity_paths) row.RuleOut(path, TypeGuess::kDouble);
  arrow::FieldVector fields = row.type()->fields();
  if (expected_.columns == nullptr) return guessed_ = arrow::schema(fields);
  for (auto& field : fields) {
    if (!row.Field(field->name()).has_had_value()) field = field->WithType(arrow::null());
  }
  ARROW_ASSIGN_OR_RAISE(guessed_,
                        WidenForText(expected_.columns, arrow::Schema(fields), expected_));
  return guessed_;
}

}  // namespace weir
