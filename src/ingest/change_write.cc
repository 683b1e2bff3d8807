#include <arrow/record_batch.h>

#include "base/log.h"
#include "base/mutex.h"
#include "engine/engine.h"
#include "hudi/timeline/commit_metadata.h"
#include "ingest/batch_write.h"
#include "ingest/cdc/change_merger.h"
#include "ingest/cdc/folded_rows.h"
#include "ingest/cdc/json_events.h"
#include "ingest/cdc/message_order.h"
#include "ingest/cdc/op_column.h"
#include "input/bad_rows.h"
#include "input/types/column_plan.h"
#include "schema/column_names.h"
#include "write/attempt.h"
#include "write/intake/input_reading.h"
#include "write/new_table.h"
#include "write/plan/write_plan.h"

namespace weir::ingest {
namespace {

// Events are first taken in as for a table that has them all in one place, and a column more.
class ChangeWrite {
 public:
  ChangeWrite(const BatchWrite& write, txn::Job job)
      : write_(write),
        options_(write.options),
        ordered_(OrderOf(write.batch)),
        messages_(write.batch.messages),
        job_(std::move(job)),
        context_(job_.context()),
        columns_(write.stored && write.stored->schema.data->num_fields() > 0
                     ? write.stored->schema.data
                     : nullptr),
        op_column_(options_.op_column, columns_,
                   input::ParseDeclaredTypes(options_.input.schema).ValueOr(arrow::FieldVector())),
        lacking_(*context_.budget) {
    if (!options_.write.bad_rows.empty()) bad_rows_.emplace(options_.write.bad_rows);
  }

  Result<std::optional<WriteResult>> Run() {
    input::TextHooks hooks{.is_stream = true, .has_changes = true};
    if (options_.envelope == Envelope::kDebezium) {
      ARROW_RETURN_NOT_OK(StudyEvents());
      if (columns_ == nullptr && !debezium_->has_rows() && !debezium_->has_schemas()) {
        if (!write_.is_last_chance || !debezium_->has_deletes()) return std::nullopt;
        return InvalidInput("there are only deletes, which cannot make a table; ",
                            "send them again along with rows");
      }
      hooks = debezium_->Hooks();
    } else if (!options_.op_column.empty() && ordered_ == nullptr) {
      ARROW_RETURN_NOT_OK(StudyFileNames());
      if (options_.op_column != schema::kIsDeletedColumn)
        hooks.suggested_types = {
            arrow::field(schema::StoredName(options_.op_column), arrow::utf8())};
      hooks.may_lack_column = [this](const std::string& file, const std::string& column) {
        return IsFullLoad(file) &&
               schema::FoldedName(column) == schema::FoldedName(options_.op_column);
      };
    }
    // Only the fold shows which events lack values. They are bad rows when they are read again.
    while (true) {
      ARROW_ASSIGN_OR_RAISE(write::SortedInput events,
                            TakeEvents(*SourceOfBatch(write_, hooks, debezium_.get())));
      if (events.rows == 0 && !write_.stored)
        return bad_rows_ && bad_rows_->count() > 0
                   ? bad_rows_->AllAreBad()
                   : Result<std::optional<WriteResult>>(std::nullopt);
      const int64_t count = events.rows;
      Result<MergedChanges> folded = Fold(std::move(events));
      if (scan::LacksFile(folded.status()) && write_.stored && write_.stored->IsOutdated(context_))
        return WriteResult{.repeated = true};
      ARROW_RETURN_NOT_OK(folded);
      if (!folded->lacks_values) return CommitAndSettle(std::move(*folded), count);
      if (write_.may_grow) return std::nullopt;
      if (bad_rows_) bad_rows_->Discard();
    }
  }

 private:
  // DMS writes a full load and then its changes, in files that are named by their times.
  Status StudyFileNames() {
    state::Checkpoint& next = write_.next;
    has_only_load_ = write_.batch.follows_only_load && next.sources.size() == 1;
    is_load_late_ = next.is_past_load && !has_only_load_;
    next.is_past_load = is_load_late_;
    const bool is_ordered =
        !(write_.stored ? write_.stored->config.ordering : job_.options().table.ordering_by)
             .empty();
    std::string& last = write_.source.last_change_file;
    last = std::max(last, write_.batch.last_change_file);
    for (const auto& file : write_.batch.files) {
      (IsFullLoad(file->name()) ? has_loaded_rows_ : next.is_past_load) = true;
      const std::string_view timed = TimedNameOf(file->name());
      if (!is_ordered && !timed.empty() && timed < last) {
        return InvalidInput(file->name(), " has come after ", last, ", and without an ordering ",
                            "column its changes would undo those; ingest into a new table, with ",
                            Option("ordering_by"));
      }
      if (timed > last) last = timed;
    }
    return Status::OK();
  }

  Status StudyEvents() {
    const std::vector<std::string> key =
        write_.stored ? write_.stored->config.key : schema::StoredPaths(job_.options().table.key);
    if (key.empty())
      return InvalidInput("a new table needs a key (", Option("key"),
                          "), and an event does not say which columns that is");
    ARROW_ASSIGN_OR_RAISE(debezium_, Debezium::Make(write_.source.envelope, options_, columns_, key,
                                                    {write_.next.generation, &lacking_}));
    ARROW_ASSIGN_OR_RAISE(const Lease lease, context_.work->Admit(1));
    ARROW_RETURN_NOT_OK(messages_ != nullptr ? messages_->Study(*debezium_)
                                             : StudyJsonFiles(write_.batch.files, options_.input,
                                                              *context_.work, *debezium_));
    write_.source.envelope = debezium_->Learnt();
    return Status::OK();
  }

  // Which of the events' columns a new table gets.
  arrow::Schema ColumnsToStore(const arrow::Schema& input) const {
    arrow::FieldVector fields = input.fields();
    if (const int op = options_.op_column.empty() ? -1 : op_column_.IndexIn(input); op >= 0)
      fields.erase(fields.begin() + op);
    std::erase_if(fields, [](const auto& field) {
      return field->name() == kNoteColumn || field->name() == schema::kIsDeletedColumn;
    });
    std::ranges::stable_partition(
        fields, [](const auto& field) { return field->name() != kPositionColumn; });
    return arrow::Schema(fields);
  }

  void NoteEvents(const arrow::RecordBatch& rows) {
    const Strings positions(*rows.GetColumnByName(kPositionColumn)->data());
    const auto deletes = rows.GetColumnByName(schema::kIsDeletedColumn);
    const MutexLock lock(mutex_);
    has_unchanged_ |= rows.GetColumnByName(kNoteColumn)->null_count() < rows.num_rows();
    for (int64_t row = 0; row < rows.num_rows(); ++row) {
      if (positions[row] < last_position_) continue;
      const bool is_delete = deletes != nullptr && deletes->IsValid(row);
      ends_with_delete_ = is_delete && (ends_with_delete_ || positions[row] != last_position_);
      last_position_ = positions[row];
    }
  }

  // The fold needs positions, which the table of an ordered source does not store.
  Status OrderByPosition() {
    ARROW_ASSIGN_OR_RAISE(table_.schema, write::SchemaWithJust(table_, *ordered_->columns));
    unordered_table_ = table_;
    table_.config.ordering = {kPositionColumn};
    return table_.schema.WithColumns({kPositionColumn}).Value(&table_.schema);
  }

  Result<write::SortedInput> TakeEvents(input::RowSource& source) {
    MutexLock lock(mutex_);
    last_position_.clear();
    ends_with_delete_ = false;
    lock.unlock();
    write::InputReading reading{.rules = {.operation = write::Operation::kUpsert,
                                          .bad_rows = bad_rows_ ? &*bad_rows_ : nullptr},
                                .known = write_.stored ? &*write_.stored : nullptr,
                                .progress = options_.write.progress};
    reading.rules.prepare =
        [this](const write::InputBatch& batch) -> Result<std::shared_ptr<arrow::RecordBatch>> {
      if (ordered_ != nullptr) return batch.rows;
      if (!options_.op_column.empty()) return op_column_.Prepare(batch, context_.pool());
      if (debezium_ != nullptr) NoteEvents(*batch.rows);
      return batch.rows;
    };
    reading.table_for = [this](const arrow::Schema& input) -> Result<scan::Snapshot> {
      if (!write_.stored)
        ARROW_RETURN_NOT_OK(write::CheckKeyIsGiven(job_.options().table, ColumnsToStore(input)));
      ARROW_ASSIGN_OR_RAISE(
          table_, write::TableForInput(job_.options(), options_.write.sync_to, write_.stored,
                                       write_.table.default_name(), ColumnsToStore(input)));
      if (ordered_ != nullptr) ARROW_RETURN_NOT_OK(OrderByPosition());
      scan::Snapshot staging = table_;
      staging.config.global_key = true;
      staging.config.buckets.reset();
      ARROW_ASSIGN_OR_RAISE(staging.schema.data, table_.schema.data->AddField(
                                                     0, arrow::field(kNoteColumn, arrow::utf8())));
      return staging;
    };
    return write::ReadAllInput(job_, source, reading);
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
          "and base64 that they come as; to have them decoded, start again with their types in " +
              Option("schema"));
    }
    hudi::TableConfig config = table_.config;
    config.create_schema = table_.schema.data_avro;
    ARROW_ASSIGN_OR_RAISE(const std::optional<hudi::TableConfig> rival,
                          write::CreateTable(job_, config));
    return !rival;
  }

  // The values that were kept are right only if nobody has changed their rows since.
  Result<bool> AreUntouched(const std::set<hudi::FileGroupId>& groups,
                            const scan::Snapshot& now) const {
    for (const hudi::Instant& instant :
         groups.empty() ? std::vector<hudi::Instant>() : now.timeline.Commits()) {
      const hudi::Instant* known = table_.timeline.Find(instant.time);
      if (known != nullptr && known->completed()) continue;
      ARROW_ASSIGN_OR_RAISE(const hudi::CommitMetadata commit,
                            hudi::ReadCommit(context_, instant, now.config.version));
      const auto was_read = [&](const hudi::FileGroupId& group) { return groups.contains(group); };
      if (std::ranges::any_of(commit.replaced, was_read) ||
          (!commit.is_service &&
           std::ranges::any_of(commit.stats, was_read, &hudi::WriteStat::group)))
        return false;
    }
    return true;
  }

  // It leaves the events no memory.
  Result<MergedChanges> Fold(write::SortedInput events) {  // NOLINT(*-value-param)
    remembered_ = nullptr;
    if (events.rows == 0) return MergedChanges();
    if (ordered_ != nullptr) {
      RememberedChanges nothing(context_, table_, {}, std::chrono::seconds());
      const bool replaces = ordered_->effect == OrderedRows::Effect::kReplace;
      return MergeChanges(context_, table_, *events.spine,
                          {.has_positions = true,
                           .may_have_holes = true,
                           .lacking = &lacking_,
                           .unordered_table = &unordered_table_,
                           .ignores_stored_rows = replaces},
                          nothing);
    }
    ARROW_RETURN_NOT_OK(write::CheckInputOrder(context_, table_.config, events));
    ARROW_ASSIGN_OR_RAISE(const auto columns, events.columns->RemoveField(0));
    ARROW_ASSIGN_OR_RAISE(table_.schema,
                          write::SchemaAfter(context_, table_, write::Operation::kUpsert, columns));
    state::Checkpoint& next = write_.next;
    remembered_ = std::make_unique<RememberedChanges>(
        context_, table_, next.changes, options_.remember_deletes.value_or(std::chrono::days(7)));
    next.hashed_changes.runs = state::UnexpiredRuns(
        std::move(next.hashed_changes.runs), context_.clock->Now().time_since_epoch().count());
    ARROW_RETURN_NOT_OK(remembered_->Recall(next.hashed_changes, *events.spine));
    if (debezium_ == nullptr && messages_ != nullptr && messages_->have_positions())
      return FoldMessages(std::move(events.spine));
    ARROW_ASSIGN_OR_RAISE(const MergeRequest request,
                          debezium_ ? RequestForEvents() : RequestForRows());
    return MergeChanges(context_, table_, *events.spine, request, *remembered_);
  }

  Result<MergedChanges> FoldMessages(std::shared_ptr<spine::Spine> events) {
    if (messages_->go_back_in_time()) {
      ARROW_ASSIGN_OR_RAISE(
          events, KeepOrderOfOffsets(context_, table_, *events, *remembered_,
                                     [&](const MessagePosition& position) {
                                       return write_.stored &&
                                              position.time_ms <
                                                  messages_->CommittedTimeOf(position.partition);
                                     }));
    }
    return MergeChanges(context_, table_, *events, {}, *remembered_);
  }

  Result<MergeRequest> RequestForEvents() {
    const MutexLock lock(mutex_);
    MergeRequest request{.has_positions = true,
                         .may_have_holes = has_unchanged_ || write_.next.has_holes,
                         .may_repeat_deletes = debezium_->may_repeat_deletes(),
                         .lacking = &lacking_};
    ARROW_ASSIGN_OR_RAISE(request.deleted_before,
                          DeletedRow::Load(context_, write_.next.deleted_row));
    goes_past_deleted_row_ =
        !request.deleted_before || request.deleted_before->position < last_position_;
    if (goes_past_deleted_row_ && ends_with_delete_) request.last_delete = last_position_;
    return request;
  }

  Result<MergeRequest> RequestForRows() {
    load_ = std::make_unique<FullLoad>(context_, table_);
    ARROW_RETURN_NOT_OK(load_->Load(write_.next.load_bound));
    if (has_only_load_ && !load_->has_bound()) ARROW_RETURN_NOT_OK(load_->TakeBoundFromTable());
    return MergeRequest{.load = load_.get(),
                        .has_loaded_rows = has_loaded_rows_,
                        .is_load_late = is_load_late_,
                        .load_may_follow = !write_.source.last_change_file.empty()};
  }

  Status StoreLedgers(const std::optional<DeletedRow>& deleted_last) {
    state::Checkpoint& next = write_.next;
    ARROW_ASSIGN_OR_RAISE(const Lease lease, context_.work->Admit(1));
    ARROW_ASSIGN_OR_RAISE(next.changes, remembered_->Store(next.generation));
    next.has_holes = !(next.changes.empty() && next.hashed_changes.runs.empty()) &&
                     (next.has_holes || remembered_->has_noted_holes());
    if (load_) ARROW_RETURN_NOT_OK(load_->Store(next.generation).Value(&next.load_bound));
    if (goes_past_deleted_row_) next.deleted_row.clear();
    return deleted_last ? deleted_last->Store(context_, next.generation).Value(&next.deleted_row)
                        : Status::OK();
  }

  Result<WriteResult> Commit(MergedChanges folded) {
    if (remembered_ != nullptr) {
      RemarkOnRawColumns();
      ARROW_ASSIGN_OR_RAISE(const bool is_ours, CreateTableIfMissing());
      if (!is_ours) return WriteResult{.repeated = true};
      if (!options_.write.dry_run) ARROW_RETURN_NOT_OK(StoreLedgers(folded.deleted_last));
    }
    // The upsert needs their memory.
    remembered_ = nullptr;
    load_ = nullptr;
    folded.deleted_last.reset();
    const auto rows = SourceOfFolded(std::move(folded.rows), table_,
                                     ordered_ != nullptr ? ordered_->columns : table_.schema.data);
    write::WriteRequest request = RequestFor(write_, *rows);
    request.options.bad_rows.clear();
    request.is_change_stream = true;
    ARROW_RETURN_NOT_OK(write_.seal(
        request, [&](const scan::Snapshot& now) { return AreUntouched(folded.groups_read, now); }));
    return write_.table.Write(std::move(request));
  }

  Result<std::optional<WriteResult>> CommitAndSettle(MergedChanges folded, int64_t input_rows) {
    if (bad_rows_) ARROW_RETURN_NOT_OK(bad_rows_->MakeDurable());
    Result<WriteResult> result = Commit(std::move(folded));
    if (bad_rows_) bad_rows_->Settle(result);
    ARROW_RETURN_NOT_OK(result);
    result->skipped += std::max<int64_t>(input_rows - result->input_rows, 0);
    result->input_rows = input_rows;
    result->spilled_bytes += context_.work->spill_file().bytes_written();
    return std::move(*result);
  }

  const BatchWrite& write_;
  const IngestOptions& options_;
  const OrderedRows* ordered_;  // Null unless the source vouches for the order.
  Messages* messages_;
  txn::Job job_;
  const Context& context_;
  std::shared_ptr<arrow::Schema> columns_;  // The table's, before. Null if it has none.
  OpColumn op_column_;
  std::unique_ptr<Debezium> debezium_;
  std::optional<input::BadRows> bad_rows_;
  EventSet lacking_;
  scan::Snapshot table_;
  scan::Snapshot unordered_table_;  // Of an ordered source: the table as it is stored.
  std::unique_ptr<RememberedChanges> remembered_;
  std::unique_ptr<FullLoad> load_;  // Null under an envelope.
  bool has_only_load_ = false;      // Of the table, before this batch.
  bool is_load_late_ = false;
  bool has_loaded_rows_ = false;
  bool goes_past_deleted_row_ = false;
  Mutex mutex_;
  bool has_unchanged_ GUARDED_BY(mutex_) = false;
  std::string last_position_ GUARDED_BY(mutex_);
  bool ends_with_delete_ GUARDED_BY(mutex_) = false;
};

}  // namespace

Result<std::optional<WriteResult>> WriteChanges(const BatchWrite& write) {
  ARROW_ASSIGN_OR_RAISE(txn::Job job, write.table.StartJob());
  return ChangeWrite(write, std::move(job)).Run();
}

}  // namespace weir::ingest
