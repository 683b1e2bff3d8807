#include "ingest/json_reader.h"

#include <arrow/array/builder_nested.h>
#include <arrow/record_batch.h>

#include <set>

#include "base/text.h"
#include "format/table_schema.h"
#include "ingest/json_values.h"
#include "ingest/text_window.h"

namespace weir {
namespace {

class Lines {
 public:
  Lines(std::shared_ptr<arrow::io::InputStream> stream, const Workspace& work)
      : window_(std::move(stream), work), parser_memory_(work.budget()) {}

  // The next line that is not blank, which holds until the next call. Empty at the end.
  Result<std::string_view> Next() {
    while (true) {
      const std::string_view text = window_.text();
      const size_t end = text.find('\n');
      if (end == std::string_view::npos) {
        ARROW_ASSIGN_OR_RAISE(const bool has_more,
                              At(Concat("line ", number_ + 1), window_.Extend()));
        if (has_more) continue;
        return std::string_view();
      }
      window_.Consume(end + 1);
      ++number_;
      const std::string_view line = Trim(text.substr(0, end));
      if (line.size() > kSmallJsonBytes || parser_memory_.bytes() > 0) {
        // simdjson's index and its copy of the strings.
        const int64_t bytes = line.size() > kSmallJsonBytes ? 3 * std::ssize(line) : 0;
        ARROW_RETURN_NOT_OK(AtLine(parser_memory_.Resize(bytes)));
      }
      if (!line.empty()) return line;
    }
  }

  Status AtLine(const Status& status) const {
    return status.ok() ? status : At(Concat("line ", number_), status);
  }

 private:
  TextWindow window_;
  Reservation parser_memory_;
  int64_t number_ = 0;
};

// Keeps the fields that `paths` lead to or through.
arrow::FieldVector Prune(const arrow::FieldVector& fields, const std::string& prefix,
                         const std::vector<std::string>& paths) {
  arrow::FieldVector kept;
  for (const auto& field : fields) {
    const std::string path = prefix + field->name();
    if (std::ranges::count(paths, path) > 0) {
      kept.push_back(field);
    } else if (const auto inner = Prune(field->type()->fields(), path + ".", paths);
               !inner.empty()) {
      kept.push_back(field->WithType(arrow::struct_(inner)));
    }
  }
  return kept;
}

class JsonLinesReader : public arrow::RecordBatchReader {
 public:
  JsonLinesReader(std::shared_ptr<arrow::io::InputStream> stream, InputExpectation expected,
                  const Workspace& work)
      : lines_(std::move(stream), work),
        expected_(std::move(expected)),
        batch_bytes_(work.sizes().run / 2),
        pool_(work.pool()) {}

  Status Start() {
    ARROW_ASSIGN_OR_RAISE(line_, lines_.Next());
    arrow::FieldVector fields = expected_.columns->fields();
    if (!line_.empty() && expected_.ignores_other_columns()) {
      ARROW_RETURN_NOT_OK(lines_.AtLine(DeletePathsOfLine().Value(&delete_paths_)));
      fields = Prune(fields, "", delete_paths_);
    } else if (!line_.empty()) {
      unseen_paths_ = expected_.identity_paths;
      std::erase_if(unseen_paths_,
                    [&](const auto& path) { return !TypeAtPath(*expected_.columns, path); });
      for (const auto& field : fields) {
        if (field->name() != kIsDeletedColumn) unseen_columns_.insert(field->name());
      }
    }
    row_type_ = std::make_shared<arrow::StructType>(fields);
    return Status::OK();
  }

  std::shared_ptr<arrow::Schema> schema() const override {
    return arrow::schema(row_type_->fields());
  }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    *batch = nullptr;
    if (line_.empty()) {
      for (const std::string& name : std::exchange(unseen_columns_, {}))
        expected_.note_absent(name);
      // Rows that landed in the partition of nulls by mistake would duplicate the stored ones.
      if (unseen_paths_.empty()) return Status::OK();
      return InvalidInput("no line has the key or partition column ", unseen_paths_[0],
                          "; add it, as null if that is meant");
    }
    ARROW_ASSIGN_OR_RAISE(const auto builder, arrow::MakeBuilder(row_type_, pool_));
    // A short line still takes room in every column.
    const int64_t least_row_bytes = int64_t{8} * row_type_->num_fields();
    for (int64_t bytes = 0; !line_.empty() && bytes < batch_bytes_;) {
      ARROW_RETURN_NOT_OK(lines_.AtLine(AppendLine(static_cast<arrow::StructBuilder&>(*builder))));
      bytes += std::max(std::ssize(line_), least_row_bytes);
      ARROW_ASSIGN_OR_RAISE(line_, lines_.Next());
    }
    ARROW_ASSIGN_OR_RAISE(const auto rows, builder->Finish());
    return arrow::RecordBatch::FromStructArray(rows, pool_).Value(batch);
  }

 private:
  Result<std::vector<std::string>> DeletePathsOfLine() const {
    ARROW_ASSIGN_OR_RAISE(const auto present, JsonMemberPaths(line_));
    ARROW_RETURN_NOT_OK(expected_.CheckSpelling(present));
    std::vector<std::string> paths = expected_.delete_paths;
    std::erase_if(paths, [&](const auto& path) { return std::ranges::count(present, path) == 0; });
    return paths;
  }

  Status AppendLine(arrow::StructBuilder& builder) {
    if (expected_.ignores_other_columns()) {
      ARROW_ASSIGN_OR_RAISE(const auto paths, DeletePathsOfLine());
      if (paths != delete_paths_) {
        return InvalidInput(
            "of the columns ", Join(expected_.delete_paths, ", "),
            " it does not have the same as the first line; give all lines the same");
      }
    } else if (!unseen_paths_.empty() || !unseen_columns_.empty()) {
      ARROW_ASSIGN_OR_RAISE(const auto present, JsonMemberPaths(line_));
      for (const std::string& path : present) {
        std::erase(unseen_paths_, path);
        unseen_columns_.erase(path);
      }
    }
    return AppendJsonRow(line_, *row_type_, expected_.ignores_other_columns(), builder);
  }

  Lines lines_;
  InputExpectation expected_;
  int64_t batch_bytes_;
  arrow::MemoryPool* pool_;
  std::shared_ptr<arrow::StructType> row_type_;
  std::vector<std::string> delete_paths_;  // Those that the first line has.
  std::vector<std::string> unseen_paths_;  // Of the key and the partition.
  std::set<std::string> unseen_columns_;
  std::string_view line_;  // The next one to append.
};

}  // namespace

Status ObserveJsonLines(InputFile& file, ShapeGuess& row, const Workspace& work) {
  ARROW_ASSIGN_OR_RAISE(auto stream, file.Stream());
  Lines lines(std::move(stream), work);
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const std::string_view line, lines.Next());
    if (line.empty()) return Status::OK();
    ARROW_RETURN_NOT_OK(lines.AtLine(ObserveJsonRow(line, row)));
  }
}

Result<std::shared_ptr<arrow::RecordBatchReader>> ReadJsonLines(InputFile& file,
                                                                const InputExpectation& expected,
                                                                const Workspace& work) {
  ARROW_ASSIGN_OR_RAISE(auto stream, file.Stream());
  auto reader = std::make_shared<JsonLinesReader>(std::move(stream), expected, work);
  ARROW_RETURN_NOT_OK(reader->Start());
  return reader;
}

}  // namespace weir
