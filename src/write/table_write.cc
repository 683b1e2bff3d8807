#include "write/table_write.h"

#include <arrow/record_batch.h>

#include "base/column_names.h"
#include "base/suggestion.h"
#include "base/text.h"
#include "base/utf8.h"
#include "format/commit_state.h"
#include "format/config_files.h"
#include "scan/slice_reader.h"
#include "write/adoption.h"
#include "write/attempts.h"
#include "write/bad_rows.h"
#include "write/input_reading.h"
#include "write/matching_rows.h"
#include "write/missing_columns.h"
#include "write/missing_members.h"
#include "write/missing_paths.h"
#include "write/new_table.h"
#include "write/repeated_keys.h"
#include "write/spread_write.h"
#include "write/write_attempt.h"
#include "write/write_gate.h"
#include "write/write_summary.h"

namespace weir {
namespace {

bool HasSchema(const std::optional<Snapshot>& snapshot) {
  return snapshot && snapshot->schema.data->num_fields() > 0;
}

Status CheckRequest(const WriteRequest& request) {
  constexpr size_t kMostKeyBytes = 1024;
  const std::string& key = request.options.idempotency_key;
  if (key.size() > kMostKeyBytes || !IsUtf8(key)) {
    return InvalidInput("an idempotency key must be UTF-8 text of at most 1,024 bytes");
  }
  if (request.is_partial() && request.operation != Operation::kUpsert) {
    return InvalidInput("only an upsert can update some of the columns");
  }
  if (Overwrites(request.operation) && request.options.missing_columns == MissingColumns::kKeep) {
    return InvalidInput(
        "an overwrite keeps nothing of the rows that it replaces; upsert, or leave ",
        "out --missing-columns");
  }
  if (request.crew != nullptr && (request.options.dry_run || !request.options.bad_rows.empty())) {
    return InvalidInput("a write by workers has no dry run, and cannot set bad rows aside");
  }
  if (request.source == nullptr && Trim(request.condition).empty()) {
    return InvalidInput("the condition is empty; to delete all rows, give TRUE");
  }
  return Status::OK();
}

Status CheckTable(const Snapshot& snapshot, const Options& options) {
  ARROW_RETURN_NOT_OK(CheckWritable(snapshot.config));
  ARROW_RETURN_NOT_OK(CheckOptionsMatch(options, snapshot.config));
  if (snapshot.schema.data->num_fields() == 0) return Status::OK();
  if (snapshot.config.created_by_weir)
    ARROW_RETURN_NOT_OK(CheckOwnConventions(options, snapshot.config, *snapshot.schema.data));
  ARROW_RETURN_NOT_OK(CheckKeyColumns(snapshot));
  return Projection::Make(snapshot, {}).status();
}

Status CheckUpdateColumns(const TableConfig& config, const std::vector<std::string>& names,
                          const SortedInput& input) {
  for (const std::string& path : config.ordering) {
    if (names.empty() || RootOfPath(path) == path) continue;
    return InvalidInput("the table is ordered by ", path,
                        ", a field of a struct, so it cannot have ",
                        "just some columns updated; upsert whole rows");
  }
  for (const std::string& name : ResolvePaths(*input.columns, names)) {
    if (std::ranges::any_of(input.untyped, std::bind_front(IsSameName, name))) continue;
    if (input.columns->GetFieldIndex(name) < 0 || input.absent.contains(name)) {
      return InvalidInput("column ", Quoted(name), DidYouMean(name, input.columns->field_names()),
                          " is to be updated, but the input lacks it; name whole, ",
                          "top-level columns that it has");
    }
    if (std::ranges::count(config.key, name, RootOfPath) +
            std::ranges::count(config.partition, name, RootOfPath) >
        0) {
      return InvalidInput("column ", name,
                          " says which row a row is, so it cannot be among those to update");
    }
  }
  return Status::OK();
}

class TableWrite {
 public:
  TableWrite(Job& job, const WriteRequest& request, BadRows* bad_rows)
      : job_(job),
        context_(job.context()),
        request_(request),
        bad_rows_(bad_rows),
        given_(RuleForMissing(job, request) != MissingColumns::kNull, context_.pool()) {}

  Result<WriteResult> Run() {
    ARROW_RETURN_NOT_OK(CheckRequest(request_));
    ARROW_ASSIGN_OR_RAISE(std::optional<Snapshot> stored, LoadChecked());
    if (!stored &&
        (request_.operation == Operation::kDelete || request_.is_partial() || request_.is_refresh))
      return NoSuchTable(job_.storage());
    if (stored && IsView(stored->config) && !request_.is_refresh) {
      return InvalidInput(job_.storage().Describe(""),
                          " is a view; write to its tables, and run `weir view refresh`");
    }
    if (stored && !request_.state_change) {
      // This only spares the reading of the input; each attempt looks again.
      if (IsRepeated(*stored).ValueOr(false)) return result_;
    }
    if (!HasSchema(stored) && request_.operation == Operation::kDelete) return result_;
    if (request_.source == nullptr) {
      if (stored)
        ARROW_RETURN_NOT_OK(NoteOtherWriters(job_, stored->config, request_.options.dry_run));
      return Attempt([&](Snapshot now) { return DeleteMatching(std::move(now)); });
    }

    const bool is_new = !stored;
    const bool had_schema = HasSchema(stored);
    ARROW_ASSIGN_OR_RAISE(const SortedInput input, ReadInput(stored, *request_.source));
    ARROW_RETURN_NOT_OK(CheckBadRows(input, stored.has_value()));
    if (!stored) return result_;
    if (input.rows == 0 && request_.operation != Operation::kOverwriteTable &&
        request_.state_name().empty()) {
      return result_;
    }
    if (input.rows > 0) ARROW_RETURN_NOT_OK(CheckInput(*stored, had_schema, input));
    if (is_new && request_.options.dry_run) {
      ARROW_ASSIGN_OR_RAISE(result_, AttemptWrite(job_, *stored, request_, input, given_));
    } else {
      if (is_new) ARROW_RETURN_NOT_OK(Create(stored->config, *input.columns));
      ARROW_RETURN_NOT_OK(WriteInput(stored->config, input));
    }
    if (is_new) result_.notes = NotesOnNewTable(stored->config);
    return result_;
  }

 private:
  // All that can be refused without a look at the stored rows.
  Status CheckInput(const Snapshot& table, bool had_schema, const SortedInput& input) const {
    ARROW_RETURN_NOT_OK(CheckUpdateColumns(table.config, request_.options.update_columns, input));
    if (had_schema && !request_.has_whole_rows() && request_.operation != Operation::kDelete)
      ARROW_RETURN_NOT_OK(
          CheckNoSlips(*table.schema.data, *input.columns, given_, *request_.source));
    // A crew's parts check their own rows, of which this is only a sample.
    if (job_.crew() != nullptr) return Status::OK();
    return CheckRepeatedKeys(context_, table, request_, input);
  }

  Result<WriteResult> WriteInput(const TableConfig& config, const SortedInput& input) {
    ARROW_RETURN_NOT_OK(NoteOtherWriters(job_, config, request_.options.dry_run));
    ARROW_RETURN_NOT_OK(RememberRuleForMissing(job_, request_));
    return Attempt([&](Snapshot now) -> Result<WriteResult> {
      if (Status same = CheckSameShape(config, now.config); !same.ok()) {
        job_.GiveUpWaiting();
        return same;
      }
      if (job_.crew() != nullptr && input.rows > 0)
        return AttemptSpreadWrite(job_, std::move(now), request_);
      return AttemptWrite(job_, std::move(now), request_, input, given_);
    });
  }

  Result<std::optional<Snapshot>> LoadChecked() const {
    ARROW_ASSIGN_OR_RAISE(std::optional<Snapshot> stored, Snapshot::Load(context_));
    Status vacancy;
    if (!stored && request_.operation != Operation::kDelete) vacancy = CheckVacant(job_.storage());
    // What is in the folder may be the table of a rival.
    if (!vacancy.ok()) ARROW_RETURN_NOT_OK(Snapshot::Load(context_).Value(&stored));
    // A view loses that mark while it is being dropped.
    if (stored && !stored->config.created_by_weir && !IsView(stored->config)) {
      ARROW_RETURN_NOT_OK(Adopt(job_, request_.options.dry_run));
      ARROW_ASSIGN_OR_RAISE(stored, job_.Load());
    }
    ARROW_RETURN_NOT_OK(
        At(job_.storage().Describe(""), stored ? CheckTable(*stored, job_.options()) : vacancy));
    return stored;
  }

  // If so, it sets the result.
  Result<bool> IsRepeated(const Snapshot& snapshot) {
    if (request_.state_name().empty()) return false;
    if (request_.state_change) {
      ARROW_ASSIGN_OR_RAISE(const bool applies, request_.state_change->still_applies(snapshot));
      return result_.repeated = !applies;
    }
    ARROW_ASSIGN_OR_RAISE(
        const std::optional<StateEntry> earlier,
        FindState(context_, snapshot.config, snapshot.timeline, request_.state_name()));
    if (!earlier) return false;
    result_.instant = earlier->instant;
    result_.completion_time = earlier->completion_time;
    return result_.repeated = true;
  }

  // Unless the input is empty, it gives `table` what that does not have yet from the first batch.
  Result<SortedInput> ReadInput(std::optional<Snapshot>& table, RowSource& source,
                                int64_t task_bytes = 0) {
    const std::optional<Snapshot> stored = table;
    const auto table_for = [&](const arrow::Schema& columns) -> Result<Snapshot> {
      given_.Forget();
      arrow::FieldVector fields = columns.fields();
      std::erase_if(fields,
                    [](const auto& field) { return field->name() == kMissingMembersColumn; });
      ARROW_ASSIGN_OR_RAISE(Snapshot designed,
                            TableForInput(job_.options(), stored, request_.default_name,
                                          arrow::Schema(fields, columns.metadata())));
      return *(table = std::move(designed));
    };
    ARROW_ASSIGN_OR_RAISE(
        SortedInput input,
        ReadAllInput(job_, source,
                     {.rules = {request_.operation, request_.is_partial(), bad_rows_,
                                [&](const InputBatch& batch) { return given_.Note(batch); }},
                      .known = stored ? &*stored : nullptr,
                      .table_for = table_for,
                      .progress = request_.options.progress,
                      .task_bytes = task_bytes}));
    if (input.rows == 0) table = stored;
    ARROW_RETURN_NOT_OK(given_.Finish(input));
    return input;
  }

  // A stream must go on, but a write of nothing but bad rows is a mistake, and could empty a table.
  Status CheckBadRows(const SortedInput& input, bool has_table) const {
    if (bad_rows_ == nullptr || bad_rows_->count() == 0) return Status::OK();
    const bool goes_on = input.rows > 0 || (request_.state_change && has_table);
    return goes_on ? bad_rows_->MakeDurable() : bad_rows_->AllAreBad();
  }

  // If a rival has been quicker, its table stands.
  Status Create(TableConfig config, const arrow::Schema& columns) {
    ARROW_ASSIGN_OR_RAISE(const TableSchema schema, TableSchema::ForNewTable(columns, config.name));
    config.create_schema = schema.data_avro;
    ARROW_ASSIGN_OR_RAISE(const std::optional<TableConfig> rival, CreateTable(job_, config));
    if (rival && !rival->created_by_weir) return JustCreatedByAnother(job_.storage());
    if (!rival) return Status::OK();
    ARROW_RETURN_NOT_OK(At(job_.storage().Describe(""), CheckOptionsMatch(job_.options(), *rival)));
    return NoteOtherWriters(job_, *rival, /*dry_run=*/false);
  }

  Result<WriteResult> DeleteMatching(Snapshot snapshot) {
    ARROW_ASSIGN_OR_RAISE(const auto rows,
                          MatchingRows::Find(context_, snapshot, request_.condition));
    std::optional table = snapshot;
    const int64_t task_bytes = SliceReaderBytes(context_, snapshot) + (context_.sizes().task / 2);
    ARROW_ASSIGN_OR_RAISE(const SortedInput input, ReadInput(table, *rows, task_bytes));
    ARROW_ASSIGN_OR_RAISE(
        WriteResult result,
        AttemptWrite(job_, std::move(snapshot), request_, input, given_,
                     [&](const std::string& partition) { return rows->MayMatchIn(partition); }));
    // The plan counts keys, and none that a bucket's log takes. But the rows were just read.
    result.inserted = result.updated = result.skipped = 0;
    result.deleted = input.rows;
    return result;
  }

  Result<WriteResult> Attempt(const std::function<Result<WriteResult>(Snapshot)>& write) {
    const auto attempt = [&](Snapshot snapshot) {
      ARROW_ASSIGN_OR_RAISE(const bool is_repeated, IsRepeated(snapshot));
      return is_repeated ? Status::OK() : write(std::move(snapshot)).Value(&result_);
    };
    if (request_.options.dry_run) {
      ARROW_ASSIGN_OR_RAISE(Snapshot snapshot, job_.Load());
      ARROW_RETURN_NOT_OK(attempt(std::move(snapshot)));
    } else {
      ARROW_ASSIGN_OR_RAISE(result_.retries, RunAttempts(job_, attempt));
    }
    return result_;
  }

  Job& job_;
  const Context& context_;
  const WriteRequest& request_;
  BadRows* bad_rows_;
  GivenColumns given_;
  WriteResult result_{.inserted = 0, .updated = 0, .deleted = 0};
};

}  // namespace

Result<WriteResult> WriteTable(Job& job, const WriteRequest& request) {
  if (request.options.bad_rows.empty()) return TableWrite(job, request, nullptr).Run();
  BadRows bad_rows(request.options.bad_rows);
  Result<WriteResult> result = TableWrite(job, request, &bad_rows).Run();
  bad_rows.Settle(result);
  return result;
}

}  // namespace weir
