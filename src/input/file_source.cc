#include <arrow/record_batch.h>

#include <cmath>
#include <filesystem>

#include "base/log.h"
#include "input/bad_rows.h"
#include "input/binary_readers.h"
#include "input/declared_source.h"
#include "input/input_paths.h"
#include "input/types/column_plan.h"
#include "schema/table_schema.h"

namespace weir::input {
namespace {

using BatchOfFile = std::shared_ptr<arrow::RecordBatch>;

// A file's rows, with what is known of them from elsewhere.
class CompletedRows : public arrow::RecordBatchReader {
 public:
  struct Additions {
    std::vector<FolderColumns::Value> values;
    std::optional<schema::GuessedPaths> guessed;  // If they are no longer the table's.
    std::string name;  // Only for text, whose errors must say where they are.
    int64_t most_rows = INT64_MAX;
  };

  CompletedRows(std::shared_ptr<arrow::RecordBatchReader> rows, Additions additions,
                arrow::MemoryPool* pool)
      : rows_(std::move(rows)), additions_(std::move(additions)), pool_(pool) {}

  // Its batches may each have another schema.
  std::shared_ptr<arrow::Schema> schema() const override { return nullptr; }

  Status ReadNext(BatchOfFile* batch) override {
    *batch = std::exchange(rest_, nullptr);
    if (*batch == nullptr) ARROW_RETURN_NOT_OK(rows_->ReadNext(batch));
    if (*batch == nullptr) return Status::OK();
    if ((*batch)->num_rows() > additions_.most_rows) {
      rest_ = (*batch)->Slice(additions_.most_rows);
      *batch = (*batch)->Slice(0, additions_.most_rows);
    }
    const Status status = WithFolderValues(*batch, additions_.values, pool_).Value(batch);
    if (!status.ok()) return additions_.name.empty() ? status : At(additions_.name, status);
    if (additions_.guessed) {
      *batch = (*batch)->ReplaceSchemaMetadata(
          schema::WithGuessedPaths(*(*batch)->schema(), *additions_.guessed)->metadata());
    }
    return Status::OK();
  }

 private:
  std::shared_ptr<arrow::RecordBatchReader> rows_;
  Additions additions_;
  arrow::MemoryPool* pool_;
  BatchOfFile rest_;
};

class FileSource : public RowSource {
 public:
  FileSource(FileFinder find, InputOptions options, TextHooks hooks)
      : find_(std::move(find)), options_(std::move(options)), hooks_(std::move(hooks)) {}

  Result<std::optional<InputSplit>> NextSplit() override {
    ARROW_ASSIGN_OR_RAISE(std::optional<InputSplit> split, NextSplitOfFile());
    if (!split) return split;
    const InputFile& file = *files_[next_ - 1];
    CompletedRows::Additions additions{.values = folders_.ValuesOf(file, context_->pool()),
                                       .guessed = NewGuessedPaths(),
                                       .name = file.is_text() ? file.name() : ""};
    // No row's values from folders are longer than its path.
    if (!additions.values.empty()) {
      additions.most_rows = std::max<int64_t>(
          context_->sizes().run / (std::ssize(file.name()) + kRowOverheadBytes), 1);
    }
    split->batches = std::make_shared<CompletedRows>(std::move(split->batches),
                                                     std::move(additions), context_->pool());
    return split;
  }

  Bytes progress() const override {
    if (all_bytes_ == 0 || next_ == 0)
      return {text_ && all_bytes_ > 0 ? text_->bytes_surveyed() : 0, all_bytes_};
    const InputFile& file = *files_[next_ - 1];
    const int64_t done =
        parquet_ ? std::llround(parquet_->share_done() * static_cast<double>(file.size()))
                 : file.bytes_read();
    return {bytes_before_ + done, all_bytes_};
  }

  Result<bool> StartOver() override {
    if (text_ == nullptr || text_->has_seen_all()) return false;
    parquet_.reset();
    next_ = 0;
    bytes_before_ = 0;
    ARROW_RETURN_NOT_OK(text_->PlanFromAll());
    return true;
  }

  Status Finish() override {
    for (const std::string& remark : folders_.remarks()) Log(LogLevel::kInfo, remark);
    return text_ ? text_->Finish() : Status::OK();
  }

 private:
  Status Prepare(const Context& context, const InputExpectation& expectation) override {
    context_ = &context;
    expected_ = expectation;
    ARROW_ASSIGN_OR_RAISE(files_, find_(context, expectation));
    InputFiles texts;
    for (const auto& file : files_) {
      std::error_code ignored;
      if (expected_.bad_rows != nullptr &&
          std::filesystem::equivalent(file->name(), expected_.bad_rows->path(), ignored))
        return InvalidInput(file->name(),
                            " is both input and the file for bad rows; put that elsewhere");
      ARROW_RETURN_NOT_OK(At(file->name(), Blame(ErrorKind::kInvalidInput,
                                                 file->Identify(options_.format, *context.work))));
      if (file->is_text()) texts.push_back(file);
      // Text may start over, and a pipe's writer may not start on the next before it is done.
      if (file->is_text() || files_.size() > 1)
        ARROW_RETURN_NOT_OK(At(file->name(), file->MakeRereadable()));
      all_bytes_ += std::max<int64_t>(file->size(), 0);
    }
    ARROW_ASSIGN_OR_RAISE(declared_, ParseDeclaredTypes(options_.schema));
    // A sink for events names its folders after Kafka's partitions, or the time.
    if (!hooks_.make_unwrapper) {
      ARROW_ASSIGN_OR_RAISE(folders_, FolderColumns::Plan(files_, {expected_, options_, declared_,
                                                                   hooks_.suggested_types}));
    }
    if (texts.empty()) return Status::OK();
    text_ = std::make_unique<TextInput>(std::move(texts), options_, hooks_, folders_, expected_,
                                        *context.work);
    return text_->PlanFromStart();
  }

  Result<std::optional<InputSplit>> NextSplitOfFile() {
    while (true) {
      if (parquet_ && !parquet_->done())
        return parquet_->Next(context_->sizes().run, context_->pool());
      parquet_.reset();
      ARROW_ASSIGN_OR_RAISE(std::optional<InputSplit> split,
                            text_ ? text_->NextSplit() : std::nullopt);
      if (split || next_ == files_.size()) return split;
      if (next_ > 0) bytes_before_ += files_[next_ - 1]->size();
      InputFile& file = *files_[next_++];
      if (file.is_text()) {
        ARROW_RETURN_NOT_OK(text_->Open(file));
      } else if (file.format() == InputFormat::kParquet) {
        ARROW_RETURN_NOT_OK(OpenParquet(file));
      } else {
        ARROW_ASSIGN_OR_RAISE(auto batches,
                              InInputFile(file.name(), file.format() == InputFormat::kAvro
                                                           ? ReadAvroFile(file, *context_->work)
                                                           : ReadArrowIpc(file, context_->pool())));
        if (expected_.is_for_sql()) expected_.note_declared(*batches->schema());
        return InputSplit{
            .name = file.name(), .batches = std::move(batches), .has_foreign_batches = true};
      }
    }
  }

  // A column whose type is declared is no longer a guess.
  std::optional<schema::GuessedPaths> NewGuessedPaths() const {
    schema::GuessedPaths paths = expected_.guessed_paths;
    std::erase_if(paths, [&](const std::string& path) {
      return FieldLike(declared_, schema::RootOfPath(path)) != nullptr;
    });
    paths.insert(folders_.guessed_paths().begin(), folders_.guessed_paths().end());
    if (text_) paths.insert(text_->guessed_paths().begin(), text_->guessed_paths().end());
    return paths == expected_.guessed_paths ? std::nullopt : std::optional(std::move(paths));
  }

  Status OpenParquet(InputFile& file) {
    ARROW_ASSIGN_OR_RAISE(const auto bytes, InInputFile(file.name(), file.Seekable()));
    Result<pq::ParquetFile> opened =
        pq::ParquetFile::Open(bytes, context_->work,
                              Location(file.name()).is_local() ? nullptr : context_->fetcher.get());
    if (opened.status().IsOutOfMemory()) return At(file.name(), opened.status());
    ARROW_ASSIGN_OR_RAISE(
        pq::ParquetFile parquet,
        InInputFile(file.name() + " is cut short, or not a Parquet file", std::move(opened)));
    if (expected_.is_for_sql()) expected_.note_declared(*parquet.schema());
    parquet_.emplace(std::move(parquet), file.name(), expected_);
    return Status::OK();
  }

  FileFinder find_;
  InputOptions options_;
  TextHooks hooks_;
  const Context* context_ = nullptr;
  InputExpectation expected_;
  InputFiles files_;
  arrow::FieldVector declared_;
  FolderColumns folders_;
  size_t next_ = 0;
  int64_t bytes_before_ = 0;  // The file that is being read.
  int64_t all_bytes_ = 0;
  std::optional<ParquetSplitter> parquet_;
  std::unique_ptr<TextInput> text_;
};

}  // namespace

std::shared_ptr<RowSource> MakeFileSource(FileFinder find, InputOptions options, TextHooks hooks) {
  std::string schema = options.schema;
  return WithDeclaredTypes(
      std::make_shared<FileSource>(std::move(find), std::move(options), std::move(hooks)),
      std::move(schema));
}

}  // namespace weir::input
