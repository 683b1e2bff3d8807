#include "stream/batch_write.h"

#include <arrow/array/array_base.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>

#include "base/column_names.h"
#include "base/log.h"
#include "base/text.h"
#include "format/commit_metadata.h"
#include "ingest/file_source.h"
#include "stream/change_folder.h"
#include "stream/debezium.h"
#include "stream/op_column.h"
#include "table/table_factory.h"
#include "write/bad_rows.h"
#include "write/input_reading.h"
#include "write/new_table.h"
#include "write/open_questions.h"
#include "write/write_attempt.h"

namespace weir::stream {
namespace {

std::shared_ptr<RowSource> SourceOfBatch(const BatchWrite& write, TextHooks hooks) {
  InputOptions options = write.options.input;
  if (write.batch.format != InputFormat::kDetect) options.format = write.batch.format;
  if (hooks.make_unwrapper) options.format = InputFormat::kJsonLines;
  return MakeFileSource(
      [files = write.batch.files](const Context&, const InputExpectation&) { return files; },
      std::move(options), std::move(hooks));
}

// The folded rows, as the input of an upsert.
class FoldedRows : public RowSource {
 public:
  FoldedRows(std::shared_ptr<Spine> rows, std::shared_ptr<arrow::Schema> columns)
      : rows_(std::move(rows)), columns_(std::move(columns)) {}

  Result<std::optional<InputSplit>> NextSplit() override {
    if (rows_ == nullptr) return std::nullopt;
    const std::shared_ptr<ChunkStream> versions =
        std::exchange(rows_, nullptr)->Scan(0, context_->sizes().run / 2);
    auto read = [this, versions]() -> Result<std::shared_ptr<arrow::RecordBatch>> {
      ARROW_ASSIGN_OR_RAISE(const std::optional<Chunk> chunk, versions->Next());
      return chunk ? ToRows(*chunk) : std::shared_ptr<arrow::RecordBatch>();
    };
    InputSplit split{.name = "the changes"};
    ARROW_ASSIGN_OR_RAISE(split.batches,
                          arrow::RecordBatchReader::MakeFromIterator(
                              arrow::MakeFunctionIterator(std::move(read)), columns_));
    return split;
  }

 private:
  Status Prepare(const Context& context, const InputExpectation& /*expectation*/) override {
    context_ = &context;
    return Status::OK();
  }

  Result<std::shared_ptr<arrow::RecordBatch>> ToRows(const Chunk& versions) const {
    auto rows =
        arrow::RecordBatch::Make(columns_, RowCount(versions),
                                 Chunk(versions.end() - columns_->num_fields(), versions.end()));
    if (columns_->GetFieldIndex(kIsDeletedColumn) >= 0) return rows;
    arrow::BooleanBuilder flags(context_->pool());
    for (const RowOp op : std::span(OpsOf(versions), rows->num_rows()))
      ARROW_RETURN_NOT_OK(flags.Append(IsDelete(op)));
    ARROW_ASSIGN_OR_RAISE(const auto column, flags.Finish());
    return rows->AddColumn(rows->num_columns(), kIsDeletedColumn, column);
  }

  std::shared_ptr<Spine> rows_;
  std::shared_ptr<arrow::Schema> columns_;
  const Context* context_ = nullptr;
};

// Events are first taken in as for a table that has them all in one place, and a column more.
class ChangeWrite {
 public:
  ChangeWrite(const BatchWrite& write, Job job)
      : write_(write),
        options_(write.options),
        job_(std::move(job)),
        context_(job_.context()),
        columns_(write.stored && write.stored->schema.data->num_fields() > 0
                     ? write.stored->schema.data
                     : nullptr),
        op_column_(options_.op_column, columns_) {
    if (!options_.write.bad_rows.empty()) bad_rows_.emplace(options_.write.bad_rows);
  }

  Result<std::optional<WriteResult>> Run() {
    TextHooks hooks{.is_stream = true, .has_changes = true};
    if (options_.envelope == Envelope::kDebezium) {
      ARROW_RETURN_NOT_OK(StudyEvents());
      if (columns_ == nullptr && !debezium_->has_rows() && !debezium_->has_schemas()) {
        if (!write_.is_last_chance || !debezium_->has_deletes()) return std::nullopt;
        return InvalidInput("there are only deletes, which cannot make a table; ",
                            "send them again along with rows");
      }
      hooks = debezium_->Hooks();
    } else {
      if (options_.op_column != kIsDeletedColumn)
        hooks.suggested_types = {arrow::field(StoredName(options_.op_column), arrow::utf8())};
      hooks.may_lack_column = [this](const std::string& file, const std::string& column) {
        return IsFullLoad(file) && FoldedName(column) == FoldedName(options_.op_column);
      };
    }
    ARROW_ASSIGN_OR_RAISE(SortedInput events, TakeEvents(*SourceOfBatch(write_, std::move(hooks))));
    if (events.rows == 0 && !write_.stored)
      return bad_rows_ && bad_rows_->count() > 0 ? bad_rows_->AllAreBad()
                                                 : Result<std::optional<WriteResult>>(std::nullopt);
    const int64_t count = events.rows;
    if (bad_rows_) ARROW_RETURN_NOT_OK(bad_rows_->MakeDurable());
    Result<WriteResult> result = Commit(std::move(events));
    if (bad_rows_) bad_rows_->Settle(result);
    ARROW_RETURN_NOT_OK(result);
    result->skipped += std::max<int64_t>(count - result->input_rows, 0);
    result->input_rows = count;
    result->spilled_bytes += context_.work->spill_file().bytes_written();
    return std::move(*result);
  }

 private:
  Status StudyEvents() {
    const std::vector<std::string> key =
        write_.stored ? write_.stored->config.key : StoredPaths(job_.options().table.key);
    if (key.empty())
      return InvalidInput(
          "a new table needs a key (--key), and an event does not say which columns that is");
    ARROW_ASSIGN_OR_RAISE(debezium_, Debezium::Make(write_.learnt, options_, columns_, key));
    ARROW_ASSIGN_OR_RAISE(const Lease lease, context_.work->Admit(1));
    ARROW_RETURN_NOT_OK(debezium_->Study(write_.batch.files, options_.input, *context_.work));
    write_.learnt = debezium_->Learnt();
    return Status::OK();
  }

  // Of those that events have, for a new table.
  arrow::Schema ColumnsToStore(const arrow::Schema& input) const {
    arrow::FieldVector fields = input.fields();
    if (const int op = debezium_ ? -1 : op_column_.IndexIn(input); op >= 0)
      fields.erase(fields.begin() + op);
    std::erase_if(fields, [](const auto& field) {
      return field->name() == kUnchangedColumn || field->name() == kIsDeletedColumn;
    });
    std::ranges::stable_partition(
        fields, [](const auto& field) { return field->name() != kPositionColumn; });
    return arrow::Schema(fields);
  }

  void NoteEvents(const arrow::RecordBatch& rows) {
    const Strings positions(*rows.GetColumnByName(kPositionColumn)->data());
    const auto deletes = rows.GetColumnByName(kIsDeletedColumn);
    const std::scoped_lock lock(mutex_);
    has_unchanged_ |= rows.GetColumnByName(kUnchangedColumn)->null_count() < rows.num_rows();
    for (int64_t row = 0; row < rows.num_rows(); ++row) {
      if (positions[row] < last_position_) continue;
      const bool is_delete = deletes != nullptr && deletes->IsValid(row);
      ends_with_delete_ = is_delete && (ends_with_delete_ || positions[row] != last_position_);
      last_position_ = positions[row];
    }
  }

  Result<SortedInput> TakeEvents(RowSource& source) {
    InputReading reading{
        .rules = {.operation = Operation::kUpsert, .bad_rows = bad_rows_ ? &*bad_rows_ : nullptr},
        .known = write_.stored ? &*write_.stored : nullptr,
        .progress = options_.write.progress};
    reading.rules.prepare =
        [this](const InputBatch& batch) -> Result<std::shared_ptr<arrow::RecordBatch>> {
      if (debezium_ == nullptr) return op_column_.ToDeleteFlags(batch, context_.pool());
      NoteEvents(*batch.rows);
      return batch.rows;
    };
    reading.table_for = [this](const arrow::Schema& input) -> Result<Snapshot> {
      ARROW_ASSIGN_OR_RAISE(
          table_, TableForInput(job_.options(), write_.stored, TableFactory::NameOf(write_.table),
                                ColumnsToStore(input)));
      Snapshot staging = table_;
      staging.config.global_key = true;
      staging.config.buckets.reset();
      ARROW_ASSIGN_OR_RAISE(
          staging.schema.data,
          table_.schema.data->AddField(0, arrow::field(kUnchangedColumn, arrow::utf8())));
      return staging;
    };
    return ReadAllInput(job_, source, reading);
  }

  void RemarkOnRawColumns() const {
    if (debezium_ == nullptr || columns_ == nullptr) return;
    for (const auto& field : table_.schema.data->fields()) {
      if (columns_->GetFieldIndex(field->name()) >= 0 || debezium_->KnowsTypeOf(field->name()))
        continue;
      Log(LogLevel::kInfo, Concat("no event has a schema for the new column ", field->name(),
                                  ", so a date, time or decimal is stored as it is written"));
    }
  }

  // False if a rival has been quicker.
  Result<bool> CreateTableIfMissing() {
    if (write_.stored || options_.write.dry_run) return true;
    if (debezium_ && !debezium_->has_schemas() && options_.input.schema.empty()) {
      Log(LogLevel::kWarning,
          "the events have no schemas, so any dates, times and decimals are stored as the numbers "
          "and base64 that they come as; to have them decoded, start again with their types in "
          "--schema");
    }
    TableConfig config = table_.config;
    config.create_schema = table_.schema.data_avro;
    ARROW_ASSIGN_OR_RAISE(const std::optional<TableConfig> rival, CreateTable(job_, config));
    return !rival;
  }

  // The values that were kept are right only if nobody has changed their rows since.
  Result<bool> AreUntouched(const std::set<FileGroupId>& groups, const Snapshot& now) const {
    for (const Instant& instant :
         groups.empty() ? std::vector<Instant>() : now.timeline.Commits()) {
      const Instant* known = table_.timeline.Find(instant.time);
      if (known != nullptr && known->completed()) continue;
      ARROW_ASSIGN_OR_RAISE(const CommitMetadata commit,
                            ReadCommit(context_, instant, now.config.version));
      const auto was_read = [&](const FileGroupId& group) { return groups.contains(group); };
      if (std::ranges::any_of(commit.replaced, was_read) ||
          (!commit.is_service && std::ranges::any_of(commit.stats, was_read, &WriteStat::group)))
        return false;
    }
    return true;
  }

  // It leaves the events no memory.
  Result<FoldedChanges> Fold(SortedInput events) {  // NOLINT(*-value-param)
    if (events.rows == 0) return FoldedChanges();
    ARROW_RETURN_NOT_OK(CheckInputOrder(context_, table_.config, events));
    Checkpoint& next = write_.next;
    RememberedChanges remembered(context_, table_, next.changes,
                                 options_.remember_deletes.value_or(std::chrono::days(7)));
    FoldRequest request{.may_have_holes = has_unchanged_ || next.has_holes};
    ARROW_ASSIGN_OR_RAISE(request.deleted_before, DeletedRow::Load(context_, next.deleted_row));
    const bool goes_past =
        !request.deleted_before || request.deleted_before->position < last_position_;
    if (goes_past && ends_with_delete_) request.last_delete = last_position_;
    ARROW_ASSIGN_OR_RAISE(FoldedChanges folded,
                          FoldChanges(context_, table_, *events.spine, request, remembered));
    if (options_.write.dry_run) return folded;
    ARROW_ASSIGN_OR_RAISE(const Lease lease, context_.work->Admit(1));
    ARROW_ASSIGN_OR_RAISE(next.changes, remembered.Store(next.generation));
    next.has_holes = !next.changes.empty() && (next.has_holes || remembered.has_noted_holes());
    if (goes_past) next.deleted_row.clear();
    if (const std::optional<DeletedRow> row = std::exchange(folded.deleted_last, {}); row)
      ARROW_RETURN_NOT_OK(row->Store(context_, next.generation).Value(&next.deleted_row));
    return folded;
  }

  Result<WriteResult> Commit(SortedInput events) {
    if (events.rows > 0) {
      ARROW_ASSIGN_OR_RAISE(const auto columns, events.columns->RemoveField(0));
      ARROW_ASSIGN_OR_RAISE(table_.schema,
                            SchemaAfter(context_, table_, Operation::kUpsert, columns));
      RemarkOnRawColumns();
      ARROW_ASSIGN_OR_RAISE(const bool is_ours, CreateTableIfMissing());
      if (!is_ours) return WriteResult{.repeated = true};
    }
    Result<FoldedChanges> folded = Fold(std::move(events));
    if (LacksFile(folded.status()) && write_.stored && write_.stored->IsOutdated(context_))
      return WriteResult{.repeated = true};
    ARROW_RETURN_NOT_OK(folded);
    FoldedRows rows(std::move(folded->rows), table_.schema.data);
    WriteRequest request{Operation::kUpsert, options_.write, &rows};
    request.options.bad_rows.clear();
    request.remember_deletes = options_.remember_deletes;
    request.is_change_stream = true;
    ARROW_RETURN_NOT_OK(write_.seal(
        request, [&](const Snapshot& now) { return AreUntouched(folded->groups_read, now); }));
    ARROW_ASSIGN_OR_RAISE(WriteResult result,
                          TableFactory::Write(write_.table, std::move(request)));
    if (folded->rows_lacking_values > 0 && !result.repeated) {
      Log(LogLevel::kWarning,
          Concat("in ", folded->rows_lacking_values,
                 " of the rows, an unchanged value is one that the table has not had; ",
                 "it is null unless the event that has it still comes"));
    }
    return result;
  }

  const BatchWrite& write_;
  const IngestOptions& options_;
  Job job_;
  const Context& context_;
  std::shared_ptr<arrow::Schema> columns_;  // The table's, before. Null if it has none.
  OpColumn op_column_;
  std::unique_ptr<Debezium> debezium_;
  std::optional<BadRows> bad_rows_;
  Snapshot table_;
  std::mutex mutex_;  // For what follows, while events are read.
  bool has_unchanged_ = false;
  std::string last_position_;
  bool ends_with_delete_ = false;
};

}  // namespace

Result<std::optional<WriteResult>> WriteRows(const BatchWrite& write) {
  const std::shared_ptr<RowSource> rows = SourceOfBatch(write, {.is_stream = true});
  WriteRequest request{Operation::kUpsert, write.options.write, rows.get()};
  ARROW_RETURN_NOT_OK(write.seal(request, [](const Snapshot&) { return true; }));
  ARROW_ASSIGN_OR_RAISE(WriteResult result, TableFactory::Write(write.table, std::move(request)));
  if (!write.stored && result.input_rows == 0 && !result.repeated) return std::nullopt;
  return result;
}

Result<std::optional<WriteResult>> WriteChanges(const BatchWrite& write) {
  ARROW_ASSIGN_OR_RAISE(Job job, TableFactory::StartJob(write.table));
  return ChangeWrite(write, std::move(job)).Run();
}

}  // namespace weir::stream
