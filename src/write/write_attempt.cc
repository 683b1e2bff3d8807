#include "write/write_attempt.h"

#include <array>

#include "base/log.h"
#include "format/commit_state.h"
#include "format/rewrite_plan.h"
#include "format/schema_widening.h"
#include "scan/slice_reader.h"
#include "write/append_handle.h"
#include "write/base_handles.h"
#include "write/conform.h"
#include "write/log_block_cap.h"
#include "write/rounding.h"
#include "write/schema_change.h"
#include "write/task_memory.h"

namespace weir {
namespace {

const char* HudiName(Operation operation) {
  constexpr std::array kNames = {"UPSERT", "INSERT", "DELETE", "INSERT_OVERWRITE",
                                 "INSERT_OVERWRITE_TABLE"};
  return kNames.at(static_cast<size_t>(operation));
}

// The schema of a table that has taken the input.
Result<TableSchema> SchemaAfter(const Context& context, const Snapshot& snapshot,
                                Operation operation, const SortedInput& input) {
  const TableSchema& stored = snapshot.schema;
  if (input.columns == nullptr || stored.data->Equals(*input.columns)) return stored;
  if (stored.data->num_fields() == 0)
    return TableSchema::ForNewTable(*input.columns, snapshot.config.name);
  ARROW_ASSIGN_OR_RAISE(
      const ColumnsPtr united,
      UniteColumns(stored.data, *input.columns,
                   ExpectInput(snapshot.config, *stored.data, operation), context.pool()));
  return WidenSchema(stored, *united);
}

Status RunTask(TaskScope& scope, const WriteTask& task) {
  StampedRows new_rows(scope, task.new_rows);
  for (const GroupChanges& group : task.groups) {
    ARROW_ASSIGN_OR_RAISE(const bool fills, new_rows.HasMore());
    if (!fills && group.changes.CountRows() == 0) continue;
    const bool rewrites = fills || !scope.snapshot.config.merge_on_read();
    ARROW_RETURN_NOT_OK(rewrites ? RewriteFile(scope, group, new_rows) : AppendToLog(scope, group));
  }
  return CreateFiles(scope, task.destination, new_rows);
}

// `shared` is the scope of every task, but for its number.
Result<std::vector<TaskOutput>> RunTasks(TaskScope shared, std::vector<WriteTask> tasks) {
  if (tasks.empty()) return std::vector<TaskOutput>();
  const Context& context = shared.context;
  const int64_t budget = context.budget->limit_bytes();
  const int threads = context.executor->threads();
  const int64_t cap = shared.log_block_cap = LogBlockCap(shared.tuning, budget, threads);
  int64_t task_bytes = 0;
  for (const WriteTask& task : tasks) {
    task_bytes = std::max(task_bytes, TaskBytes(task, shared.snapshot, context.sizes(), cap));
  }
  if (!shared.update_columns.empty()) task_bytes += SliceReaderBytes(context, shared.snapshot);
  ARROW_ASSIGN_OR_RAISE(
      const Lease lease,
      context.work->Admit(tasks.size(), task_bytes + context.storage->upload_bytes()));
  std::vector<TaskOutput> outputs(tasks.size());
  ARROW_RETURN_NOT_OK(
      context.executor->ParallelFor(tasks.size(), lease.tasks(), [&](size_t number) {
        TaskScope scope = shared;
        scope.number = number;
        // Dropping the task as it ends frees the rows that only it needs.
        ARROW_RETURN_NOT_OK(RunTask(scope, std::exchange(tasks[number], {})));
        outputs[number] = std::move(scope.output);
        return Status::OK();
      }));
  const int64_t wanted = shared.tuning.log_block_bytes;
  if (cap < wanted && std::ranges::any_of(outputs, &TaskOutput::filled_log_block)) {
    Log(LogLevel::kInfo, Concat("log blocks were capped at ", ByteSize(cap), " instead of ",
                                ByteSize(wanted), ", to fit a memory budget of ", ByteSize(budget),
                                " with ", threads, threads == 1 ? " thread" : " threads"));
  }
  return outputs;
}

void SetCounts(Operation operation, const ChangeCounts& counts, int64_t moves,
               WriteResult& result) {
  result.inserted = counts.inserts - moves;
  const bool looks_up = operation == Operation::kUpsert || operation == Operation::kDelete;
  if (!looks_up && counts.updates + counts.deletes == 0) return;
  result.updated = counts.updates + moves;
  result.deleted = counts.deletes - moves;
}

Status BeginWrite(const Job& job, const Snapshot& snapshot, const WriteRequest& request,
                  Transaction& transaction) {
  if (!request.state_name().empty())
    ARROW_RETURN_NOT_OK(StartKeepingState(job.storage(), snapshot.timeline));
  if (!Overwrites(request.operation)) return transaction.Begin(WriteAction(snapshot.config));
  ARROW_ASSIGN_OR_RAISE(const std::string plan, SerializeOverwritePlan(job.context()));
  return transaction.Begin("replacecommit", plan);
}

}  // namespace

Result<WriteResult> AttemptWrite(Job& job, Snapshot snapshot, const WriteRequest& request,
                                 const SortedInput& input,
                                 const std::function<bool(const std::string&)>& reads) {
  const Context& context = job.context();
  const Tuning& tuning = job.options().tuning;
  const TableSchema before = snapshot.schema;
  ARROW_ASSIGN_OR_RAISE(TableSchema after,
                        SchemaAfter(context, snapshot, request.operation, input));
  const std::vector<std::string> may_round = ColumnsThatMayRound(*before.data, *after.data);
  if (!may_round.empty() && request.operation != Operation::kOverwriteTable) {
    ARROW_RETURN_NOT_OK(CheckNoStoredValueRounds(context, snapshot, may_round, *after.data));
  }
  snapshot.schema = std::move(after);
  ARROW_ASSIGN_OR_RAISE(WritePlan plan, PlanWrite(context, snapshot, tuning, request.operation,
                                                  request.is_partial(), input));
  WriteResult result{.file_groups_replaced = std::ssize(plan.replaced)};
  if (request.options.dry_run) {
    ReportChanges(*before.data, *snapshot.schema.data, /*is_done=*/false);
    ARROW_ASSIGN_OR_RAISE(const std::optional<ChangeCounts> counts, CountChanges(context, plan));
    if (counts) SetCounts(request.operation, *counts, plan.moves, result);
    return result;
  }
  Footprint& footprint = plan.footprint;
  footprint.state_name = request.state_name();
  footprint.schema = before.data_avro;
  footprint.changes_schema = before.data_avro != snapshot.schema.data_avro;
  if (reads) footprint.claims = [&](const FileGroupId& group) { return reads(group.partition); };
  if (!may_round.empty()) footprint.claims = [](const FileGroupId&) { return true; };
  Transaction transaction(job, snapshot, std::move(footprint));

  CommitMetadata commit{.operation = HudiName(request.operation),
                        .schema = snapshot.schema.data_avro,
                        .replaced = std::move(plan.replaced)};
  // Even a write that changes nothing must leave its key, or its repetition might change something.
  if (!request.state_name().empty())
    commit.state[request.state_name()] = request.state_change ? request.state_change->value : "";
  const bool must_commit = !commit.replaced.empty() || !commit.state.empty();
  if (must_commit || !plan.tasks.empty())
    ARROW_RETURN_NOT_OK(BeginWrite(job, snapshot, request, transaction));
  const bool is_same = input.columns != nullptr && input.columns->Equals(*snapshot.schema.data);
  ARROW_ASSIGN_OR_RAISE(std::vector<TaskOutput> outputs,
                        RunTasks({.context = context,
                                  .snapshot = snapshot,
                                  .tuning = tuning,
                                  .transaction = transaction,
                                  .input_columns = is_same ? snapshot.schema.data : input.columns,
                                  .update_columns = request.options.update_columns},
                                 std::move(plan.tasks)));
  ChangeCounts counts;
  for (TaskOutput& output : outputs) {
    counts += output.counts;
    std::ranges::move(output.stats, std::back_inserter(commit.stats));
  }
  for (const WriteStat& stat : commit.stats) result.bytes_written += stat.bytes;
  result.files_written = std::ssize(commit.stats);
  if (!plan.appends_blindly) SetCounts(request.operation, counts, plan.moves, result);
  if (!must_commit && commit.stats.empty()) {
    ARROW_RETURN_NOT_OK(transaction.CheckUnchanged());
    return result;
  }
  ARROW_ASSIGN_OR_RAISE(result.completion_time, transaction.Commit(std::move(commit)));
  result.instant = transaction.instant();
  ReportChanges(*before.data, *snapshot.schema.data, /*is_done=*/true);
  return result;
}

}  // namespace weir
