#include "input/declared_source.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/key_value_metadata.h>

#include <nlohmann/json.hpp>

#include "base/mutex.h"
#include "base/text.h"
#include "columns/chunk.h"
#include "input/bad_rows.h"
#include "input/types/column_plan.h"
#include "input/types/declared_column.h"
#include "schema/table_schema.h"

namespace weir::input {
namespace {

using TypedBatch = std::shared_ptr<arrow::RecordBatch>;

// Converts batches, and notes which columns they have had. Thread-safe.
class Declarations {
 public:
  Declarations(arrow::FieldVector declared, InputExpectation expected, arrow::MemoryPool* pool)
      : declared_(std::move(declared)), expected_(std::move(expected)), pool_(pool) {}

  bool Has(const std::string& column) const { return FieldLike(declared_, column) != nullptr; }
  BadRows* bad_rows() const { return expected_.bad_rows; }

  Status CheckAgainstTable() const {
    const InputOptions none;
    return PlanRequest{expected_, none, declared_}.KnownRow().status();
  }

  // A value that does not fit is a RowError, though perhaps not for the first such row.
  Result<TypedBatch> Apply(const arrow::RecordBatch& rows) {
    arrow::FieldVector fields = rows.schema()->fields();
    arrow::ArrayDataVector columns = rows.column_data();
    for (size_t i = 0; i < fields.size(); ++i) {
      const std::string given = fields[i]->name();
      const auto declared = FieldLike(declared_, given);
      const auto stored = Stored(given);
      if (declared == nullptr || (stored == nullptr && expected_.ignores_other_columns())) continue;
      ARROW_ASSIGN_OR_RAISE(columns[i], Convert(columns[i], *declared, stored.get()));
      const std::string& name = declared->name();
      fields[i] = fields[i]
                      ->WithName(ToLower(name) == ToLower(given) ? name : given)
                      ->WithType(columns[i]->type)
                      ->WithNullable(true)
                      ->WithMergedMetadata(arrow::key_value_metadata({kDeclaredTypeKey}, {""}));
    }
    const MutexLock lock(mutex_);
    for (const auto& field : fields) seen_.insert(field->name());
    return arrow::RecordBatch::Make(
        WithoutGuesses(arrow::schema(fields, rows.schema()->metadata())), rows.num_rows(),
        std::move(columns));
  }

  // A name that neither the table nor any batch has had is likely to be misspelt.
  Status CheckAllWereSeen() const {
    const MutexLock lock(mutex_);
    if (seen_.empty() || expected_.ignores_other_columns()) return Status::OK();
    const std::vector<std::string> names(seen_.begin(), seen_.end());
    const schema::NameIndex index(names);
    for (const auto& field : declared_) {
      if (index.Has(field->name()) || Stored(field->name()) != nullptr) continue;
      return InvalidInput(Option("schema"), " names ", field->name(),
                          DidYouMean(field->name(), names), ", but the input has no such column");
    }
    return Status::OK();
  }

 private:
  std::shared_ptr<arrow::Field> Stored(const std::string& name) const {
    return expected_.columns ? FieldLike(expected_.columns->fields(), name) : nullptr;
  }

  // A column whose type is declared is no longer a guess.
  std::shared_ptr<arrow::Schema> WithoutGuesses(std::shared_ptr<arrow::Schema> columns) const {
    schema::GuessedPaths paths = schema::GuessedPathsOf(*columns).value_or(expected_.guessed_paths);
    const auto is_declared = [&](const std::string& path) { return Has(schema::RootOfPath(path)); };
    return std::erase_if(paths, is_declared) > 0 ? schema::WithGuessedPaths(*columns, paths)
                                                 : std::move(columns);
  }

  // It finds the bad row by halving, since the conversion works on whole columns.
  Result<ColumnPtr> Convert(const ColumnPtr& column, const arrow::Field& declared,
                            const arrow::Field* stored) const {
    const auto convert = [&](int64_t begin, int64_t end) {
      return ToDeclaredType(column->Slice(begin, end - begin), declared.type(),
                            stored != nullptr ? stored->type().get() : nullptr, pool_);
    };
    Result<ColumnPtr> converted = convert(0, column->length);
    if (converted.ok() || converted.status().IsOutOfMemory()) return converted;
    const std::string what =
        Concat("column ", declared.name(), " is ", *declared.type(), " in ", Option("schema"));
    if (const Status of_type = convert(0, 0).status(); !of_type.ok())
      return InvalidInput(what, ", but ", of_type.message());
    int64_t row = 0;
    for (int64_t end = column->length; end - row > 1;) {
      const int64_t middle = row + ((end - row) / 2);
      (convert(row, middle).ok() ? row : end) = middle;
    }
    const Status of_row = convert(row, row + 1).status() & converted.status();
    ARROW_ASSIGN_OR_RAISE(const auto value, arrow::MakeArray(column)->GetScalar(row));
    return RowError(row, Concat(what, " and cannot take ", Quoted(value->ToString()), " (",
                                of_row.message(), "); correct the value, or declare another type"));
  }

  const arrow::FieldVector declared_;
  const InputExpectation expected_;
  arrow::MemoryPool* pool_;
  mutable Mutex mutex_;
  std::set<std::string> seen_ GUARDED_BY(mutex_);
};

// Converts a split in pieces, whatever the size of its batches. It seems to end at each row that it
// sets aside, so that the rest can be another split, whose rows keep their numbers.
class DeclaredRows : public arrow::RecordBatchReader {
 public:
  DeclaredRows(InputSplit split, Declarations& declarations, int64_t most_bytes)
      : split_(std::move(split)), declarations_(declarations), most_bytes_(most_bytes) {}

  // Its batches may each have another schema.
  std::shared_ptr<arrow::Schema> schema() const override { return nullptr; }
  const InputSplit& rest() const { return split_; }
  bool is_done() const { return split_.batches == nullptr; }

  Status ReadNext(TypedBatch* batch) override {
    *batch = nullptr;
    while (!is_done() && (unread_ == nullptr || unread_->num_rows() == 0)) {
      ARROW_RETURN_NOT_OK(split_.batches->ReadNext(&unread_));
      if (unread_ == nullptr) split_.batches = nullptr;
    }
    if (is_done()) return Status::OK();
    for (int64_t rows = RowsThatFit(); true;) {
      Status status = declarations_.Apply(*unread_->Slice(0, rows)).Value(batch);
      const std::optional<int64_t> bad = FailedRow(status);
      if (!bad) {
        stretch_ = std::max(stretch_, 2 * rows);
        Skip(rows);
        return status;
      }
      if (*bad == 0) return SetAside(status);
      rows = *bad;
    }
  }

 private:
  static constexpr int64_t kLeastStretch = 16;

  int64_t RowsThatFit() const {
    const auto bytes_of = [&](int64_t rows) {
      int64_t bytes = rows * kRowOverheadBytes;
      for (const ColumnPtr& column : unread_->column_data()) bytes += RangeBytes(*column, 0, rows);
      return bytes;
    };
    int64_t rows = std::min({unread_->num_rows(), stretch_, (most_bytes_ / kRowOverheadBytes) + 1});
    while (rows > 1 && bytes_of(rows) > most_bytes_) rows /= 2;
    return rows;
  }

  void Skip(int64_t rows) {
    unread_ = unread_->Slice(rows);
    split_.first_row += rows;
  }

  Status SetAside(const Status& why) {
    nlohmann::ordered_json object;
    for (int i = 0; i < unread_->num_columns(); ++i) {
      ARROW_ASSIGN_OR_RAISE(const auto value, unread_->column(i)->GetScalar(0));
      nlohmann::ordered_json& member = object[unread_->column_name(i)];
      if (value->is_valid) member = value->ToString();
    }
    const std::string text = object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    Skip(1);
    stretch_ = kLeastStretch;
    // The reader of a split adds its name to an error.
    if (declarations_.bad_rows() == nullptr) return At(Concat("row ", split_.first_row), why);
    return declarations_.bad_rows()->Add(
        {split_.name, "row", split_.first_row, why.message(), text});
  }

  InputSplit split_;  // Its `first_row` advances.
  Declarations& declarations_;
  int64_t most_bytes_;
  TypedBatch unread_;
  int64_t stretch_ = INT32_MAX;  // The most rows to try at once. It is short after a bad row.
};

class DeclaredSource : public RowSource {
 public:
  DeclaredSource(std::shared_ptr<RowSource> source, std::string schema)
      : source_(std::move(source)), schema_(std::move(schema)) {}

  Result<std::optional<InputSplit>> NextSplit() override {
    if (open_ == nullptr || open_->is_done()) {
      open_ = nullptr;
      ARROW_ASSIGN_OR_RAISE(std::optional<InputSplit> split, source_->NextSplit());
      has_text_ |= split && split->origins != nullptr;
      if (!split || split->origins != nullptr) return split;
      auto rows = std::make_shared<DeclaredRows>(*split, *declarations_, most_bytes_);
      if (declarations_->bad_rows() == nullptr) {
        split->batches = std::move(rows);
        return split;
      }
      open_ = std::move(rows);
    }
    // No split is asked for until this one has ended, when it shows whether it has a rest.
    return InputSplit{.name = open_->rest().name,
                      .first_row = open_->rest().first_row,
                      .batches = open_,
                      .has_foreign_batches = true};
  }

  Bytes progress() const override { return source_->progress(); }
  bool Declares(const std::string& column) const override {
    return declarations_ && declarations_->Has(column);
  }

  Result<bool> StartOver() override {
    open_ = nullptr;
    return source_->StartOver();
  }

  Status Finish() override {
    if (!has_text_) ARROW_RETURN_NOT_OK(declarations_->CheckAllWereSeen());
    return source_->Finish();
  }

 private:
  Status Prepare(const Context& context, const InputExpectation& expectation) override {
    ARROW_ASSIGN_OR_RAISE(arrow::FieldVector declared, ParseDeclaredTypes(schema_));
    declarations_ =
        std::make_unique<Declarations>(std::move(declared), expectation, context.pool());
    most_bytes_ = context.sizes().run;
    ARROW_RETURN_NOT_OK(source_->Start(context, expectation));
    return declarations_->CheckAgainstTable();
  }

  std::shared_ptr<RowSource> source_;
  std::string schema_;
  std::unique_ptr<Declarations> declarations_;
  int64_t most_bytes_ = 0;
  std::shared_ptr<DeclaredRows> open_;  // Only if bad rows are set aside.
  bool has_text_ = false;               // Then its plan has checked the names.
};

}  // namespace

std::shared_ptr<RowSource> WithDeclaredTypes(std::shared_ptr<RowSource> source,
                                             std::string schema) {
  if (Trim(schema).empty()) return source;
  return std::make_shared<DeclaredSource>(std::move(source), std::move(schema));
}

}  // namespace weir::input
