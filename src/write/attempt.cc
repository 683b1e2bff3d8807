#include "write/attempt.h"

#include <arrow/type.h>

#include <array>

#include "base/profile.h"
#include "base/text.h"
#include "hudi/timeline/rewrite_plan.h"
#include "schema/table_schema.h"
#include "state/commit_state.h"
#include "write/commit_size.h"
#include "write/intake/conform.h"
#include "write/intake/schema_change.h"
#include "write/plan/write_plan.h"
#include "write/routing/missing_columns.h"
#include "write/routing/stored_keys.h"

namespace weir::write {
namespace {

void SetCounts(Operation operation, const hudi::ChangeCounts& counts, int64_t moves,
               WriteResult& result) {
  result.inserted = counts.inserts - moves;
  const bool looks_up = operation == Operation::kUpsert || operation == Operation::kDelete;
  if (!looks_up && counts.updates + counts.deletes == 0) return;
  result.updated = counts.updates + moves;
  result.deleted = counts.deletes - moves;
}

// A row that moves is counted twice, as is one whose key is stored in several file groups.
int64_t CountSkipped(int64_t input_rows, const hudi::ChangeCounts& counts, int64_t moves) {
  const int64_t changes = counts.inserts + counts.updates + counts.deletes;
  return std::max<int64_t>(input_rows - (changes - moves - counts.further_copies), 0);
}

Status CheckKeepsColumns(const arrow::Schema& before, const arrow::Schema& after) {
  const std::vector<ColumnChange> changes = ColumnChangesBetween(before, after);
  if (changes.empty()) return Status::OK();
  const ColumnChange& change = changes[0];
  return InvalidInput("the write would ",
                      change.before == nullptr ? Concat("add the column ", change.name)
                                               : Concat("change the column ", change.name, " from ",
                                                        *change.before, " to ", *change.after),
                      ", but the table has ", kLockedColumnsKey,
                      "; correct the input, or change the table with ", CallTo("alter"));
}

// A column that is only added leaves the older files readable.
state::ColumnMark MarkOfReplacing(const arrow::Schema& before, const arrow::Schema& after) {
  state::ColumnMark mark;
  for (const ColumnChange& change : ColumnChangesBetween(before, after)) {
    if (change.before != nullptr) mark.paths.insert(change.name);
  }
  mark.summary = "replace " + Join({mark.paths.begin(), mark.paths.end()}, ", ");
  return mark;
}

}  // namespace

Result<schema::TableSchema> SchemaAfter(const Context& context, const scan::Snapshot& snapshot,
                                        Operation operation, const ColumnsPtr& columns) {
  const schema::TableSchema& stored = snapshot.schema;
  if (columns == nullptr || stored.data->Equals(*columns, /*check_metadata=*/true)) return stored;
  if (stored.data->num_fields() == 0)
    return schema::TableSchema::ForNewTable(*columns, snapshot.config.name);
  ARROW_ASSIGN_OR_RAISE(
      const ColumnsPtr united,
      UniteColumns(operation == Operation::kOverwriteTable ? WithTypesOf(*stored.data, *columns)
                                                           : stored.data,
                   *columns, ExpectInput(snapshot.config, *stored.data, operation),
                   context.pool()));
  return schema::WidenSchema(stored, *united);
}

Result<schema::TableSchema> SchemaWithJust(const scan::Snapshot& table,
                                           const arrow::Schema& columns) {
  if (table.schema.data->Equals(columns)) return table.schema;
  ARROW_ASSIGN_OR_RAISE(
      const schema::TableSchema schema,
      schema::TableSchema::ForNewTable(*schema::WithGuessedPaths(columns, {}), table.config.name));
  const std::string& mark = table.schema.columns_mark;
  return mark.empty() ? schema : schema.WithColumnsMark(mark);
}

Tuning TuningFor(const txn::Job& job, const hudi::TableConfig& config,
                 const WriteRequest& request) {
  Tuning tuning = job.options().tuning;
  tuning.folds_logs = request.options.services && !config.is_beside_spark &&
                      job.options().services.CompactsByCost(/*is_beside_spark=*/false);
  // Beside Spark, a write of base files must wait for those that Spark may be starting.
  tuning.prefers_base_files = !config.is_beside_spark && job.options().services.compacts != false;
  return tuning;
}

Status WriteAttempt::TakeColumns(const ColumnsPtr& columns) {
  const bool replaces =
      request_.columns != nullptr && request_.operation == Operation::kOverwriteTable;
  ARROW_ASSIGN_OR_RAISE(schema::TableSchema after,
                        replaces
                            ? SchemaWithJust(snapshot_, *request_.columns)
                            : SchemaAfter(job_.context(), snapshot_, request_.operation, columns));
  if (replaces) replaced_columns_ = MarkOfReplacing(*before_.data, *after.data);
  if (!replaced_columns_.paths.empty())
    ARROW_RETURN_NOT_OK(after.WithColumnsMark(job_.context().random->NextUuid()).Value(&after));
  if (job_.options().has_locked_columns)
    ARROW_RETURN_NOT_OK(CheckKeepsColumns(*before_.data, *after.data));
  const std::vector<std::string> may_round = ColumnsThatMayRound(*before_.data, *after.data);
  may_round_ = !may_round.empty();
  if (may_round_ && request_.operation != Operation::kOverwriteTable) {
    ARROW_RETURN_NOT_OK(
        CheckNoStoredValueRounds(job_.context(), snapshot_, may_round, *after.data));
  }
  snapshot_.schema = std::move(after);
  return Status::OK();
}

Status WriteAttempt::LoadDeletes() {
  return DeleteRecorder::Start(job_, snapshot_, request_.operation,
                               request_.remember_deletes.value_or(job_.options().remember_deletes))
      .Value(&deletes_);
}

txn::Footprint WriteAttempt::Completed(txn::Footprint footprint) const {
  footprint.check_commit = [deletes = deletes_.get()](const hudi::Instant& rival,
                                                      const hudi::CommitMetadata& commit) {
    ARROW_RETURN_NOT_OK(CheckRivalKeepsColumns(rival, commit));
    return deletes->CheckRival(rival, commit);
  };
  footprint.state_name = request_.state_name();
  footprint.schema = before_.data_avro;
  footprint.changes_schema = before_.data_avro != snapshot_.schema.data_avro;
  if (may_round_) footprint.claims = [](const hudi::FileGroupId&) { return true; };
  return footprint;
}

Status WriteAttempt::Begin(txn::Transaction& transaction) const {
  if (!request_.state_name().empty())
    ARROW_RETURN_NOT_OK(state::StartKeepingState(job_.storage(), snapshot_.timeline));
  if (!Overwrites(request_.operation))
    return transaction.Begin(hudi::WriteAction(snapshot_.config));
  ARROW_ASSIGN_OR_RAISE(const std::string plan, hudi::SerializeOverwritePlan(job_.context()));
  return transaction.Begin(hudi::Action::kReplaceCommit, plan);
}

Result<WriteResult> WriteAttempt::Commit(txn::Transaction& transaction, WritePlan plan,
                                         WriteOutput output, int64_t input_rows) const {
  WriteResult result{.input_rows = input_rows,
                     .skipped = CountSkipped(input_rows, output.counts, plan.moves),
                     .file_groups_replaced = std::ssize(plan.replaced),
                     .files_written = std::ssize(output.stats)};
  for (const hudi::WriteStat& stat : output.stats) result.bytes_written += stat.bytes;
  if (!plan.appends_blindly) SetCounts(request_.operation, output.counts, plan.moves, result);
  if (!MustCommit(plan) && output.stats.empty()) {
    ARROW_RETURN_NOT_OK(transaction.CheckUnchanged());
    return result;
  }
  hudi::CommitMetadata commit{.operation = HudiName(request_.operation),
                              .schema = snapshot_.schema.data_avro,
                              .stats = std::move(output.stats),
                              .replaced = std::move(plan.replaced)};
  if (!request_.state_name().empty())
    commit.state[request_.state_name()] = request_.state_change ? request_.state_change->value : "";
  if (!replaced_columns_.paths.empty())
    commit.state[state::kColumnsState] = replaced_columns_.ToString();
  ARROW_ASSIGN_OR_RAISE(result.completion_time,
                        transaction.Commit(std::move(commit),
                                           std::bind_front(&DeleteRecorder::Seal, deletes_.get())));
  result.instant = transaction.instant();
  result.column_changes = ColumnChangesBetween(*before_.data, *snapshot_.schema.data);
  ReportChanges(*before_.data, *snapshot_.schema.data, /*is_done=*/true);
  return result;
}

Result<WriteResult> WriteAttempt::DryRun(WritePlan plan, int64_t input_rows) const {
  WriteResult result{.input_rows = input_rows,
                     .file_groups_replaced = std::ssize(plan.replaced),
                     .column_changes = ColumnChangesBetween(*before_.data, *snapshot_.schema.data)};
  // Rows that are not routed count as inserts, which still tells how many are skipped.
  const bool is_routed = std::exchange(plan.is_routed, true);
  ReportChanges(*before_.data, *snapshot_.schema.data, /*is_done=*/false);
  ARROW_ASSIGN_OR_RAISE(const std::optional<hudi::ChangeCounts> counts,
                        CountChanges(job_.context(), plan));
  if (!counts) return result;
  if (is_routed) SetCounts(request_.operation, *counts, plan.moves, result);
  result.skipped = CountSkipped(input_rows, *counts, plan.moves);
  return result;
}

Result<WriteResult> WriteAttempt::RunAndCommit(WritePlan plan, const SortedInput& input) const {
  txn::Transaction transaction(job_, snapshot_, Completed(std::exchange(plan.footprint, {})));
  if (MustCommit(plan) || !plan.tasks.empty()) ARROW_RETURN_NOT_OK(Begin(transaction));
  ARROW_ASSIGN_OR_RAISE(WriteOutput output, RunPlan(job_, snapshot_, request_, input, plan,
                                                    transaction, deletes_->StoreTask(transaction)));
  return Commit(transaction, std::move(plan), std::move(output), input.rows);
}

Result<std::optional<SortedInput>> MeetStoredRows(const txn::Job& job,
                                                  const scan::Snapshot& snapshot,
                                                  const WriteRequest& request,
                                                  const SortedInput& input,
                                                  const GivenColumns& given) {
  if (request.operation == Operation::kAppend && !request.is_refresh && !request.has_new_keys)
    ARROW_RETURN_NOT_OK(CheckKeysAreNew(job.context(), snapshot, input));
  return SettleMissingColumns(job, snapshot, request, input, given);
}

Result<WriteResult> AttemptWrite(txn::Job& job, scan::Snapshot snapshot,
                                 const WriteRequest& request, const SortedInput& taken,
                                 const GivenColumns& given) {
  BeginStage(JobStage::kLookup);
  WriteAttempt attempt(job, std::move(snapshot), request);
  ARROW_RETURN_NOT_OK(attempt.TakeColumns(taken.columns));
  ARROW_ASSIGN_OR_RAISE(const std::optional<SortedInput> filled,
                        MeetStoredRows(job, attempt.snapshot(), request, taken, given));
  const SortedInput& input = filled ? *filled : taken;
  ARROW_RETURN_NOT_OK(attempt.LoadDeletes());
  ARROW_ASSIGN_OR_RAISE(
      WritePlan plan,
      PlanWrite(job.context(), attempt.snapshot(),
                TuningFor(job, attempt.snapshot().config, request), request.operation,
                request.is_partial(), input, attempt.deletes().known()));
  ARROW_RETURN_NOT_OK(CheckCommitFits(*job.context().budget, attempt.snapshot().config, plan));
  ARROW_RETURN_NOT_OK(CheckOpenQuestions(job.context(), attempt.snapshot(), request.operation,
                                         request.is_partial(), input, plan));
  if (request.options.dry_run) return attempt.DryRun(std::move(plan), input.rows);
  attempt.deletes().Add(input);
  if (Overwrites(request.operation))
    ARROW_RETURN_NOT_OK(attempt.deletes().Forget(input.Partitions()));
  return attempt.RunAndCommit(std::move(plan), input);
}

std::vector<ColumnChange> ColumnChangesBetween(const arrow::Schema& before,
                                               const arrow::Schema& after) {
  std::vector<ColumnChange> changes;
  if (before.num_fields() == 0) return changes;
  for (const auto& field : after.fields()) {
    const auto earlier = before.GetFieldByName(field->name());
    if (earlier == nullptr || !earlier->type()->Equals(field->type()))
      changes.push_back({field->name(), earlier ? earlier->type() : nullptr, field->type()});
  }
  for (const auto& field : before.fields()) {
    if (after.GetFieldIndex(field->name()) < 0)
      changes.push_back({field->name(), field->type(), nullptr});
  }
  return changes;
}

std::vector<std::string> NotesOnNewTable(const hudi::TableConfig& config) {
  std::vector<std::string> outside_key = config.partition;
  std::erase_if(outside_key,
                [&](const std::string& path) { return std::ranges::count(config.key, path) > 0; });
  if (config.key.empty()) {
    return {Concat("the table has no key, so it keeps every row and takes no upsert; for that, ",
                   "create it with ", Option("key"))};
  }
  if (config.global_key || outside_key.empty()) return {};
  return {Concat("the key ", Join(config.key, ", "),
                 " holds only within a partition, so a row whose ", Join(outside_key, " or "),
                 " changes becomes a second row; to have it move, ", "create the table with ",
                 Option("global_key"), config.buckets ? " and no buckets" : "")};
}

}  // namespace weir::write
