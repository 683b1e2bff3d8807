#include "write/table_write.h"

#include <arrow/record_batch.h>

#include "base/log.h"
#include "format/config_files.h"
#include "scan/projection.h"
#include "write/append_handle.h"
#include "write/base_handles.h"
#include "write/conform.h"
#include "write/log_block_cap.h"
#include "write/new_table.h"
#include "write/task_memory.h"
#include "write/write_gate.h"

namespace weir {
namespace {

const char* HudiName(Operation operation) {
  if (operation == Operation::kUpsert) return "UPSERT";
  return operation == Operation::kAppend ? "INSERT" : "DELETE";
}

bool HasSchema(const std::optional<Snapshot>& snapshot) {
  return snapshot && snapshot->schema.data->num_fields() > 0;
}

Status CheckTable(Storage& storage, const std::optional<Snapshot>& snapshot,
                  const Options& options) {
  if (!snapshot) return CheckVacant(storage);
  ARROW_RETURN_NOT_OK(CheckWritable(snapshot->config, snapshot->timeline));
  ARROW_RETURN_NOT_OK(CheckOptionsMatch(options, snapshot->config));
  if (!HasSchema(snapshot)) return Status::OK();
  ARROW_RETURN_NOT_OK(CheckKeyColumns(*snapshot));
  return Projection::Make(*snapshot, {}).status();
}

// Takes from the first batch what the table does not have yet.
Result<Snapshot> CompleteSnapshot(std::optional<Snapshot> stored, const Options& options,
                                  const std::string& default_name, const arrow::Schema& input) {
  if (!stored) return DesignTable(options, default_name, input);
  if (!HasSchema(stored)) {
    ARROW_ASSIGN_OR_RAISE(stored->schema, DesignSchema(stored->config, input));
  }
  return std::move(*stored);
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

Result<std::vector<TaskOutput>> RunTasks(const Context& context, const Snapshot& snapshot,
                                         const Tuning& tuning, Transaction& transaction,
                                         std::vector<WriteTask> tasks) {
  if (tasks.empty()) return std::vector<TaskOutput>();
  const int64_t budget = context.budget->limit_bytes();
  const int threads = context.executor->threads();
  const int64_t cap = LogBlockCap(tuning, budget, threads);
  int64_t task_bytes = 0;
  for (const WriteTask& task : tasks) {
    task_bytes = std::max(task_bytes, TaskBytes(task, snapshot, context.sizes(), cap));
  }
  ARROW_ASSIGN_OR_RAISE(
      const Lease lease,
      context.work->Admit(tasks.size(), task_bytes + context.storage->upload_bytes()));
  ARROW_RETURN_NOT_OK(transaction.Begin());
  std::vector<TaskOutput> outputs(tasks.size());
  ARROW_RETURN_NOT_OK(
      context.executor->ParallelFor(tasks.size(), lease.tasks(), [&](size_t number) {
        TaskScope scope{context, snapshot, tuning, transaction, cap, number};
        // Dropping the task as it ends frees the rows that only it needs.
        ARROW_RETURN_NOT_OK(RunTask(scope, std::exchange(tasks[number], {})));
        outputs[number] = std::move(scope.output);
        return Status::OK();
      }));
  if (cap < tuning.log_block_bytes && std::ranges::any_of(outputs, &TaskOutput::filled_log_block)) {
    Log(LogLevel::kInfo,
        Concat("log blocks were capped at ", ByteSize(cap), " instead of ",
               ByteSize(tuning.log_block_bytes), ", to fit a memory budget of ", ByteSize(budget),
               " with ", threads, threads == 1 ? " thread" : " threads"));
  }
  return outputs;
}

// Sets all of the result but the input's rows and the memory.
Result<WriteResult> RunAndCommit(const Context& context, const Snapshot& snapshot,
                                 const Tuning& tuning, Operation operation, WritePlan plan) {
  Transaction transaction(context, snapshot);
  ARROW_ASSIGN_OR_RAISE(std::vector<TaskOutput> outputs,
                        RunTasks(context, snapshot, tuning, transaction, std::move(plan.tasks)));
  WriteResult result;
  ChangeCounts counts;
  CommitMetadata commit{.operation = HudiName(operation), .schema = snapshot.schema.data_avro};
  for (TaskOutput& output : outputs) {
    counts += output.counts;
    std::ranges::move(output.stats, std::back_inserter(commit.stats));
  }
  for (const WriteStat& stat : commit.stats) result.bytes_written += stat.bytes;
  result.files_written = std::ssize(commit.stats);
  if (!plan.appends_blindly) {
    result.inserted = counts.inserts;
    if (operation != Operation::kAppend || counts.updates + counts.deletes > 0) {
      result.updated = counts.updates;
      result.deleted = counts.deletes;
    }
  }
  if (commit.stats.empty()) return result;
  ARROW_ASSIGN_OR_RAISE(result.completion_time, transaction.Commit(commit));
  result.instant = transaction.instant();
  return result;
}

Result<WriteResult> Write(const Context& context, const Options& options,
                          const std::string& default_name, Operation operation, RowSource& source) {
  Storage& storage = *context.storage;
  ARROW_ASSIGN_OR_RAISE(std::optional<Snapshot> stored, Snapshot::Load(context));
  if (!stored && operation == Operation::kDelete) return NoSuchTable(storage);
  ARROW_RETURN_NOT_OK(At(storage.Describe(""), CheckTable(storage, stored, options)));
  WriteResult nothing{.inserted = 0, .updated = 0, .deleted = 0};
  if (!HasSchema(stored) && operation == Operation::kDelete) return nothing;

  InputExpectation expected{.identity_paths = options.table.key};
  std::ranges::copy(options.table.partition_by, std::back_inserter(expected.identity_paths));
  if (stored && HasSchema(stored)) expected = ExpectInput(*stored, operation);
  ARROW_ASSIGN_OR_RAISE(std::optional<Lease> lease,
                        context.work->Admit(context.executor->threads()));
  const int workers = lease->tasks();  // NOLINT(*-optional-access)
  ARROW_RETURN_NOT_OK(source.Start(context, expected));
  BatchFeed feed(source, *context.work);
  ARROW_ASSIGN_OR_RAISE(std::optional<InputBatch> first, feed.Next());
  if (!first) return nothing;
  const bool is_new = !stored;
  ARROW_ASSIGN_OR_RAISE(const Snapshot snapshot,
                        At(first->file, CompleteSnapshot(std::move(stored), options, default_name,
                                                         *first->rows->schema())));
  ARROW_ASSIGN_OR_RAISE(SortedInput input,
                        TakeInput(context, snapshot, operation, std::move(*first), feed, workers));
  lease.reset();

  ARROW_ASSIGN_OR_RAISE(WritePlan plan,
                        PlanWrite(context, snapshot, options.tuning, operation, input));
  input.spine = nullptr;
  if (is_new) ARROW_RETURN_NOT_OK(CreateConfig(storage, snapshot.config));
  ARROW_ASSIGN_OR_RAISE(WriteResult result, RunAndCommit(context, snapshot, options.tuning,
                                                         operation, std::move(plan)));
  result.input_rows = input.rows;
  return result;
}

}  // namespace

Result<WriteResult> WriteTable(const Context& context, const Options& options,
                               const std::string& default_name, Operation operation,
                               RowSource& source) {
  ARROW_ASSIGN_OR_RAISE(WriteResult result,
                        Write(context, options, default_name, operation, source));
  result.spilled_bytes = context.work->spill_file().bytes_written();
  result.peak_memory_bytes = context.budget->peak_bytes();
  return result;
}

Status NoSuchTable(const Storage& storage) {
  return MakeError(ErrorKind::kNotFound, "there is no Hudi table at " + storage.Describe("") +
                                             "; an upsert or append with a key creates one");
}

}  // namespace weir
