#include "ingest/json_reader.h"

#include <arrow/array/builder_nested.h>
#include <arrow/record_batch.h>

#include "base/text.h"
#include "ingest/json_values.h"
#include "ingest/text_window.h"
#include "spine/chunk.h"

namespace weir {
namespace {

class Lines {
 public:
  Lines(std::shared_ptr<arrow::io::InputStream> stream, arrow::MemoryPool* pool)
      : window_(std::move(stream), pool) {}

  // The next line that is not blank, which holds until the next call. Empty at the end.
  Result<std::string_view> Next() {
    while (true) {
      const std::string_view text = window_.text();
      const size_t end = text.find('\n');
      if (end == std::string_view::npos) {
        ARROW_ASSIGN_OR_RAISE(const bool has_more, window_.Extend());
        if (has_more) continue;
        return std::string_view();
      }
      window_.Consume(end + 1);
      ++number_;
      if (const std::string_view line = Trim(text.substr(0, end)); !line.empty()) return line;
    }
  }

  Status AtLine(const Status& status) const {
    return status.ok() ? status : At(Concat("line ", number_), status);
  }

 private:
  TextWindow window_;
  int64_t number_ = 0;
};

class JsonLinesReader : public arrow::RecordBatchReader {
 public:
  JsonLinesReader(std::shared_ptr<arrow::io::InputStream> stream, InputExpectation expected,
                  arrow::MemoryPool* pool)
      : lines_(std::move(stream), pool), expected_(std::move(expected)), pool_(pool) {}

  Status Start() {
    ARROW_ASSIGN_OR_RAISE(line_, lines_.Next());
    arrow::FieldVector fields = expected_.columns->fields();
    if (expected_.ignore_other_columns && !line_.empty()) {
      ARROW_RETURN_NOT_OK(lines_.AtLine(ExpectedMembers().Value(&fields)));
    }
    row_type_ = std::make_shared<arrow::StructType>(fields);
    return Status::OK();
  }

  std::shared_ptr<arrow::Schema> schema() const override {
    return arrow::schema(row_type_->fields());
  }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    *batch = nullptr;
    if (line_.empty()) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const auto builder, arrow::MakeBuilder(row_type_, pool_));
    // A short line still takes room in every column.
    const int64_t least_row_bytes = int64_t{8} * row_type_->num_fields();
    for (int64_t bytes = 0; !line_.empty() && bytes < 2 * kChunkBytes;) {
      ARROW_RETURN_NOT_OK(lines_.AtLine(AppendLine(static_cast<arrow::StructBuilder&>(*builder))));
      bytes += std::max(std::ssize(line_), least_row_bytes);
      ARROW_ASSIGN_OR_RAISE(line_, lines_.Next());
    }
    ARROW_ASSIGN_OR_RAISE(const auto rows, builder->Finish());
    return arrow::RecordBatch::FromStructArray(rows, pool_).Value(batch);
  }

 private:
  Result<arrow::FieldVector> ExpectedMembers() const {
    ARROW_ASSIGN_OR_RAISE(const auto names, JsonMemberNames(line_));
    arrow::FieldVector fields = expected_.columns->fields();
    std::erase_if(fields, [&](const auto& f) { return std::ranges::count(names, f->name()) == 0; });
    return fields;
  }

  Status AppendLine(arrow::StructBuilder& builder) const {
    if (expected_.ignore_other_columns) {
      ARROW_ASSIGN_OR_RAISE(const arrow::FieldVector members, ExpectedMembers());
      if (members != row_type_->fields()) {
        return InvalidInput(
            "of the columns ", Join(expected_.columns->field_names(), ", "),
            " it does not have the same as the first line; give all lines the same");
      }
    }
    return AppendJsonRow(line_, *row_type_, expected_.ignore_other_columns, builder);
  }

  Lines lines_;
  InputExpectation expected_;
  arrow::MemoryPool* pool_;
  std::shared_ptr<arrow::StructType> row_type_;
  std::string_view line_;  // The next one to append.
};

}  // namespace

Status ObserveJsonLines(InputFile& file, ShapeGuess& row, arrow::MemoryPool* pool) {
  ARROW_ASSIGN_OR_RAISE(auto stream, file.Stream());
  Lines lines(std::move(stream), pool);
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const std::string_view line, lines.Next());
    if (line.empty()) return Status::OK();
    ARROW_RETURN_NOT_OK(lines.AtLine(ObserveJsonRow(line, row)));
  }
}

Result<std::shared_ptr<arrow::RecordBatchReader>> ReadJsonLines(InputFile& file,
                                                                const InputExpectation& expected,
                                                                arrow::MemoryPool* pool) {
  ARROW_ASSIGN_OR_RAISE(auto stream, file.Stream());
  auto reader = std::make_shared<JsonLinesReader>(std::move(stream), expected, pool);
  ARROW_RETURN_NOT_OK(reader->Start());
  return reader;
}

}  // namespace weir
