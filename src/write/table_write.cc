#include "write/table_write.h"

#include <arrow/record_batch.h>

#include "adopt/adoption.h"
#include "base/profile.h"
#include "base/text.h"
#include "hudi/properties/config_files.h"
#include "input/bad_rows.h"
#include "input/expectation.h"
#include "scan/changes/first_change.h"
#include "scan/slice/projection.h"
#include "schema/column_names.h"
#include "state/commit_state.h"
#include "txn/recovery.h"
#include "txn/refusals.h"
#include "write/attempt.h"
#include "write/edit/edit_attempt.h"
#include "write/intake/input_reading.h"
#include "write/intake/schema_change.h"
#include "write/new_table.h"
#include "write/routing/missing_columns.h"
#include "write/routing/missing_paths.h"

namespace weir::write {
namespace {

bool HasSchema(const std::optional<scan::Snapshot>& snapshot) {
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
        "an overwrite keeps nothing of the rows that it replaces; upsert, or leave ", "out ",
        Option("missing_columns"));
  }
  if (request.attempt_remotely && (request.options.dry_run || !request.options.bad_rows.empty())) {
    return InvalidInput("a write by workers has no dry run, and cannot set bad rows aside");
  }
  if (request.condition && Trim(*request.condition).empty())
    return InvalidInput("the condition is empty; for all rows, give TRUE");
  if (request.attempt_edits && !request.options.bad_rows.empty())
    return InvalidInput("only a write of input rows can set bad rows aside");
  return Status::OK();
}

Status CheckTable(const scan::Snapshot& snapshot, const Options& options) {
  ARROW_RETURN_NOT_OK(txn::CheckWritable(snapshot.config));
  ARROW_RETURN_NOT_OK(txn::CheckOptionsMatch(options, snapshot.config));
  if (snapshot.schema.data->num_fields() == 0) return Status::OK();
  if (snapshot.config.created_by_weir)
    ARROW_RETURN_NOT_OK(txn::CheckOwnConventions(options, snapshot.config, *snapshot.schema.data));
  ARROW_RETURN_NOT_OK(txn::CheckKeyColumns(snapshot));
  return scan::Projection::Make(snapshot, {}).status();
}

// An upsert, and a delete of the input's rows, find the stored rows by their keys.
Status CheckHasKey(const hudi::TableConfig& config, const WriteRequest& request) {
  if (!config.key.empty() || request.source == nullptr) return Status::OK();
  if (request.operation == Operation::kDelete)
    return InvalidInput("the table has no key to find rows by; delete with ", Option("where"));
  if (request.operation != Operation::kUpsert) return Status::OK();
  return InvalidInput("the table has no key, so no row can replace another; add rows with ",
                      CallTo("append"), ", or change them with a MERGE (", CallTo("statement"),
                      ")");
}

Status CheckUpdateColumns(const hudi::TableConfig& config, const std::vector<std::string>& names,
                          const SortedInput& input) {
  for (const std::string& path : config.ordering) {
    if (names.empty() || schema::RootOfPath(path) == path) continue;
    return InvalidInput("the table is ordered by ", path,
                        ", a field of a struct, so it cannot have ",
                        "just some columns updated; upsert whole rows");
  }
  for (const std::string& name : schema::ResolvePaths(*input.columns, names)) {
    if (std::ranges::any_of(input.untyped, std::bind_front(schema::IsSameName, name))) continue;
    if (input.columns->GetFieldIndex(name) < 0 || input.absent.contains(name)) {
      return InvalidInput("column ", Quoted(name), DidYouMean(name, input.columns->field_names()),
                          " is to be updated, but the input lacks it; name whole, ",
                          "top-level columns that it has");
    }
    if (std::ranges::count(config.key, name, schema::RootOfPath) +
            std::ranges::count(config.partition, name, schema::RootOfPath) >
        0) {
      return InvalidInput("column ", name,
                          " is a key or partition column, so it cannot be among those to update");
    }
  }
  return Status::OK();
}

class TableWrite {
 public:
  TableWrite(txn::Job& job, const WriteRequest& request, input::BadRows* bad_rows)
      : job_(job),
        context_(job.context()),
        request_(request),
        bad_rows_(bad_rows),
        given_(RuleForMissing(job, request) != MissingColumns::kNull, context_.pool()) {}

  Result<WriteResult> Run() {
    ARROW_RETURN_NOT_OK(CheckRequest(request_));
    ARROW_ASSIGN_OR_RAISE(std::optional<scan::Snapshot> stored, LoadChecked());
    if (!stored && (request_.operation == Operation::kDelete || request_.is_partial() ||
                    request_.is_refresh || request_.attempt_edits))
      return hudi::NoSuchTable(job_.storage());
    if (stored && txn::IsView(stored->config) && !request_.is_refresh) {
      return InvalidInput(job_.storage().Describe(""), " is a view; write to its tables, and run ",
                          CallTo("view refresh"));
    }
    if (stored && !request_.state_change) {
      // This only spares the reading of the input; each attempt looks again.
      if (IsRepeated(*stored).ValueOr(false)) return result_;
      ARROW_RETURN_NOT_OK(CheckUnchanged(*stored));
    }
    if (stored) ARROW_RETURN_NOT_OK(CheckHasKey(stored->config, request_));
    if (!HasSchema(stored) && request_.operation == Operation::kDelete) return result_;
    if (request_.source == nullptr) {
      if (stored)
        ARROW_RETURN_NOT_OK(
            adopt::NoteOtherWriters(job_, stored->config, request_.options.dry_run));
      return Attempt([&](scan::Snapshot now) {
        if (request_.attempt_edits) return request_.attempt_edits(job_, std::move(now), request_);
        return AttemptEdits(job_, std::move(now), request_, [&](RowEdits& edits) {
          return DeleteWhere(edits, request_.condition.value_or(""));
        });
      });
    }

    const bool is_new = !stored;
    const bool had_schema = HasSchema(stored);
    BeginStage(JobStage::kInput);
    ARROW_ASSIGN_OR_RAISE(const SortedInput input, ReadInput(stored, *request_.source));
    ARROW_RETURN_NOT_OK(CheckBadRows(input, stored.has_value()));
    if (!stored) return result_;
    if (input.rows == 0 && request_.operation != Operation::kOverwriteTable &&
        !request_.condition && request_.state_name().empty()) {
      return result_;
    }
    if (input.rows > 0) ARROW_RETURN_NOT_OK(CheckInput(*stored, had_schema, input));
    if (is_new && request_.options.dry_run) {
      ARROW_ASSIGN_OR_RAISE(result_, AttemptInput(*stored, input));
    } else {
      BeginStage(JobStage::kOpen);
      if (is_new && request_.condition) ARROW_RETURN_NOT_OK(CheckCondition(*stored, input));
      if (is_new) ARROW_RETURN_NOT_OK(Create(stored->config, *input.columns));
      ARROW_RETURN_NOT_OK(WriteInput(*stored, input));
    }
    if (is_new) result_.notes = NotesOnNewTable(stored->config);
    return result_;
  }

 private:
  // All that can be refused without a look at the stored rows.
  Status CheckInput(const scan::Snapshot& table, bool had_schema, const SortedInput& input) const {
    ARROW_RETURN_NOT_OK(CheckUpdateColumns(table.config, request_.options.update_columns, input));
    if (had_schema && !request_.has_whole_rows() && request_.operation != Operation::kDelete)
      ARROW_RETURN_NOT_OK(
          CheckNoSlips(*table.schema.data, *input.columns, given_, *request_.source));
    // Workers check their own rows, of which this is only a sample.
    if (request_.attempt_remotely) return Status::OK();
    return CheckRepeatedKeys(context_, table, request_, input);
  }

  // So that a write which its condition refuses creates no table.
  Status CheckCondition(const scan::Snapshot& design, const SortedInput& input) {
    WriteRequest trial = request_;
    trial.options.dry_run = true;
    return TableWrite(job_, trial, nullptr).AttemptInput(design, input).status();
  }

  Result<WriteResult> WriteInput(const scan::Snapshot& table, const SortedInput& input) {
    const hudi::TableConfig& config = table.config;
    ARROW_RETURN_NOT_OK(adopt::NoteOtherWriters(job_, config, request_.options.dry_run));
    ARROW_RETURN_NOT_OK(RememberRuleForMissing(job_, request_));
    return Attempt([&](scan::Snapshot now) -> Result<WriteResult> {
      if (Status same = txn::CheckSameShape(config, now.config) & CheckSameColumns(table, now);
          !same.ok()) {
        job_.GiveUpWaiting();
        return same;
      }
      if (request_.attempt_remotely && input.rows > 0)
        return request_.attempt_remotely(job_, std::move(now), request_);
      return AttemptInput(std::move(now), input);
    });
  }

  Result<WriteResult> AttemptInput(scan::Snapshot snapshot, const SortedInput& input) {
    if (!request_.condition)
      return AttemptWrite(job_, std::move(snapshot), request_, input, given_);
    const bool is_empty = snapshot.timeline.CountCommits() == 0;
    const auto replace = [&, &condition = *request_.condition](RowEdits& edits) {
      ARROW_RETURN_NOT_OK(InsertWhere(edits, input, condition));
      if (!is_empty) return DeleteWhere(edits, condition);
      edits.DependOn(sql::Predicate());
      return Status::OK();
    };
    ARROW_ASSIGN_OR_RAISE(WriteResult result, AttemptEdits(job_, std::move(snapshot), request_,
                                                           replace, input.columns));
    result.input_rows = input.rows;
    result.skipped = input.rows - result.inserted.value_or(0);
    return result;
  }

  // From then on, the job's write conflicts with any other.
  Status CheckUnchanged(const scan::Snapshot& snapshot) {
    const std::string& since = request_.options.if_unchanged_since;
    if (since.empty()) return Status::OK();
    job_.RequireToBeNext();
    ARROW_ASSIGN_OR_RAISE(
        const std::string change,
        At(Option("if_unchanged_since"), scan::FirstChangeSince(context_, snapshot, since)));
    if (change.empty()) return Status::OK();
    job_.GiveUpWaiting();
    return Conflict("the table has changed since ", since, ", first by ", change,
                    "; read it again, and repeat the work");
  }

  Result<std::optional<scan::Snapshot>> LoadChecked() const {
    std::optional<scan::Snapshot> stored;
    if (const auto& first = job_.first_look()) {
      stored = first->snapshot;
    } else {
      ARROW_ASSIGN_OR_RAISE(stored, request_.operation == Operation::kDelete
                                        ? scan::Snapshot::Load(context_)
                                        : txn::LoadUnlessVacant(context_));
    }
    if (!stored) return stored;
    // A view loses that mark while it is being dropped.
    if (!stored->config.created_by_weir && !txn::IsView(stored->config)) {
      ARROW_RETURN_NOT_OK(adopt::Adopt(job_, request_.options.dry_run));
      ARROW_ASSIGN_OR_RAISE(*stored, job_.Load());
    }
    ARROW_RETURN_NOT_OK(At(job_.storage().Describe(""), CheckTable(*stored, job_.options())));
    return stored;
  }

  // If so, it sets the result.
  Result<bool> IsRepeated(const scan::Snapshot& snapshot) {
    if (request_.state_name().empty()) return false;
    if (request_.state_change) {
      ARROW_ASSIGN_OR_RAISE(const bool applies, request_.state_change->still_applies(snapshot));
      return result_.repeated = !applies;
    }
    ARROW_ASSIGN_OR_RAISE(
        const std::optional<state::StateEntry> earlier,
        state::FindState(context_, snapshot.config, snapshot.timeline, request_.state_name()));
    if (!earlier) return false;
    result_.instant = earlier->instant;
    result_.completion_time = earlier->completion_time;
    return result_.repeated = true;
  }

  // Unless the input is empty, it gives `table` what that does not have yet from the first batch.
  Result<SortedInput> ReadInput(std::optional<scan::Snapshot>& table, input::RowSource& source) {
    if (table && HasSchema(table) && request_.columns != nullptr) {
      ARROW_ASSIGN_OR_RAISE(table->schema, SchemaWithJust(*table, *request_.columns));
    }
    const std::optional<scan::Snapshot> stored = table;
    const auto table_for = [&](const arrow::Schema& columns) -> Result<scan::Snapshot> {
      given_.Forget();
      arrow::FieldVector fields = columns.fields();
      std::erase_if(
          fields, [](const auto& field) { return field->name() == input::kMissingMembersColumn; });
      const auto design = [&]() -> Result<scan::Snapshot> {
        if (!stored && request_.operation == Operation::kUpsert)
          ARROW_RETURN_NOT_OK(CheckKeyIsGiven(job_.options().table, arrow::Schema(fields)));
        return TableForInput(job_.options(), request_.options.sync_to, stored,
                             request_.default_name, arrow::Schema(fields, columns.metadata()));
      };
      ARROW_ASSIGN_OR_RAISE(scan::Snapshot designed, InStage(JobStage::kOpen, design));
      return *(table = std::move(designed));
    };
    ARROW_ASSIGN_OR_RAISE(
        SortedInput input,
        ReadAllInput(job_, source,
                     {.rules = {request_.operation, request_.is_partial(), bad_rows_,
                                [&](const InputBatch& batch) { return given_.Note(batch); }},
                      .known = stored ? &*stored : nullptr,
                      .table_for = table_for,
                      .progress = request_.options.progress}));
    if (input.rows == 0) table = stored;
    if (input.rows == 0 && request_.columns != nullptr) {
      ARROW_ASSIGN_OR_RAISE(const scan::Snapshot designed, table_for(*request_.columns));
      input.columns = designed.schema.data;
    }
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
  Status Create(hudi::TableConfig config, const arrow::Schema& columns) {
    ARROW_ASSIGN_OR_RAISE(const schema::TableSchema schema,
                          schema::TableSchema::ForNewTable(columns, config.name));
    config.create_schema = schema.data_avro;
    ARROW_ASSIGN_OR_RAISE(const std::optional<hudi::TableConfig> rival, CreateTable(job_, config));
    if (rival && !rival->created_by_weir) return hudi::JustCreatedByAnother(job_.storage());
    if (!rival) return Status::OK();
    ARROW_RETURN_NOT_OK(
        At(job_.storage().Describe(""), txn::CheckOptionsMatch(job_.options(), *rival)));
    return adopt::NoteOtherWriters(job_, *rival, /*dry_run=*/false);
  }

  Result<WriteResult> Attempt(const std::function<Result<WriteResult>(scan::Snapshot)>& write) {
    const auto attempt = [&](scan::Snapshot snapshot) {
      ARROW_ASSIGN_OR_RAISE(const bool is_repeated, IsRepeated(snapshot));
      if (is_repeated) return Status::OK();
      ARROW_RETURN_NOT_OK(CheckUnchanged(snapshot));
      return write(std::move(snapshot)).Value(&result_);
    };
    if (request_.options.dry_run) {
      ARROW_ASSIGN_OR_RAISE(scan::Snapshot snapshot, job_.Load());
      ARROW_RETURN_NOT_OK(attempt(std::move(snapshot)));
    } else {
      ARROW_ASSIGN_OR_RAISE(result_.retries, txn::RunAttempts(job_, attempt));
    }
    return result_;
  }

  txn::Job& job_;
  const Context& context_;
  const WriteRequest& request_;
  input::BadRows* bad_rows_;
  GivenColumns given_;
  WriteResult result_{.inserted = 0, .updated = 0, .deleted = 0};
};

}  // namespace

Result<WriteResult> WriteTable(txn::Job& job, const WriteRequest& request) {
  if (request.options.bad_rows.empty()) return TableWrite(job, request, nullptr).Run();
  input::BadRows bad_rows(request.options.bad_rows);
  Result<WriteResult> result = TableWrite(job, request, &bad_rows).Run();
  bad_rows.Settle(result);
  return result;
}

}  // namespace weir::write
