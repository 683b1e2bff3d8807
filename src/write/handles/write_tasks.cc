
#include "base/log.h"
#include "base/mutex.h"
#include "scan/slice/slice_reader.h"
#include "write/handles/handles.h"
#include "write/plan/write_plan.h"

namespace weir::write {
namespace {

Status RunTask(TaskScope& scope, const WriteTask& task) {
  scope.is_crowded = task.is_crowded;
  if (task.is_in_old_partition) scope.transaction.NoteOldPartition(task.destination.partition);
  StampedRows new_rows(scope, task.new_rows);
  for (const GroupChanges& group : task.groups) {
    ARROW_ASSIGN_OR_RAISE(const bool fills, new_rows.HasMore());
    if (!fills && group.is_empty()) continue;
    if (group.leaving_copies.CountRows() > 0) {
      ARROW_RETURN_NOT_OK(EditCopies(scope, group));
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const bool is_done, UpdateEachCopy(scope, group));
    if (is_done) continue;
    const bool rewrites = fills || group.needs_rewrite || !scope.snapshot.config.merge_on_read();
    ARROW_RETURN_NOT_OK(rewrites ? RewriteFile(scope, group, new_rows) : AppendToLog(scope, group));
  }
  return CreateFiles(scope, task.destination, new_rows);
}

// `shared` is the scope of the first task. The others get the numbers that follow.
Result<std::vector<TaskOutput>> RunTasks(TaskScope shared, std::vector<WriteTask> tasks,
                                         int64_t input_bytes, const std::function<Status()>& beside,
                                         const std::function<void()>& on_done) {
  const size_t others = beside ? 1 : 0;
  if (tasks.size() + others == 0) return std::vector<TaskOutput>();
  const Context& context = shared.context;
  const int64_t budget = context.budget->limit_bytes();
  const int threads = context.executor->threads();
  const int64_t cap = shared.log_block_cap = LogBlockCap(shared.tuning, budget, threads);
  int64_t task_bytes = 0;
  for (const WriteTask& task : tasks) {
    task_bytes =
        std::max(task_bytes, TaskBytes(task, shared.snapshot, shared.tuning, context.sizes(), cap));
  }
  const auto merges_logs = [](const WriteTask& task) {
    return std::ranges::any_of(task.groups, [&](const GroupChanges& group) {
      return !group.slice.logs.empty() && (group.needs_rewrite || task.new_rows.CountRows() > 0);
    });
  };
  const auto edits_copies = [](const WriteTask& task) {
    return std::ranges::any_of(task.groups, [](const GroupChanges& group) {
      return group.leaving_copies.CountRows() > 0;
    });
  };
  if (!shared.update_columns.empty() || std::ranges::any_of(tasks, edits_copies))
    task_bytes += scan::SliceReaderBytes(context, shared.snapshot);
  if (std::ranges::any_of(tasks, merges_logs)) task_bytes += context.sizes().task / 4;
  // While one task waits for a store, another can have its core.
  const bool is_light = context.MostlyWaits(input_bytes) && shared.snapshot.config.merge_on_read();
  Executor& runner = context.can_overlap_waits() ? *context.fetcher : *context.executor;
  ARROW_ASSIGN_OR_RAISE(
      const Lease lease,
      context.work->Admit(tasks.size() + others, task_bytes + context.storage->upload_bytes(),
                          is_light ? runner.threads() : std::min(runner.threads(), 2 * threads)));
  std::vector<TaskOutput> outputs(tasks.size());
  ARROW_RETURN_NOT_OK(runner.ParallelFor(tasks.size() + others, lease.tasks(), [&](size_t number) {
    if (number < others) return beside();
    number -= others;
    TaskScope scope = shared;
    scope.number += number;
    // Dropping the task as it ends frees the rows that only it needs.
    ARROW_RETURN_NOT_OK(RunTask(scope, std::exchange(tasks[number], {})));
    outputs[number] = std::move(scope.output);
    on_done();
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

}  // namespace

Result<WriteOutput> RunPlan(const txn::Job& job, const scan::Snapshot& snapshot,
                            const WriteRequest& request, const SortedInput& input, WritePlan& plan,
                            txn::InstantWriter& writer, const std::function<Status()>& beside,
                            size_t first_number) {
  Mutex mutex;  // Guards `progress`.
  WriteProgress progress{.input_rows = input.rows, .tasks = std::ssize(plan.tasks)};
  const auto on_done = [&] {
    const MutexLock lock(mutex);
    ++progress.tasks_done;
    if (request.options.progress) request.options.progress(progress);
  };
  if (request.options.progress) request.options.progress(progress);
  const auto to_update =
      schema::ResolvePaths(*snapshot.schema.data, request.options.update_columns);
  const bool is_same = input.columns != nullptr && input.columns->Equals(*snapshot.schema.data);
  ARROW_ASSIGN_OR_RAISE(std::vector<TaskOutput> outputs,
                        RunTasks({.context = job.context(),
                                  .snapshot = snapshot,
                                  .tuning = job.options().tuning,
                                  .transaction = writer,
                                  .number = first_number,
                                  .input_columns = is_same ? snapshot.schema.data : input.columns,
                                  .update_columns = to_update},
                                 std::move(plan.tasks), input.bytes(), beside, on_done));
  WriteOutput all;
  for (TaskOutput& output : outputs) {
    all.counts += output.counts;
    std::ranges::move(output.stats, std::back_inserter(all.stats));
  }
  return all;
}

}  // namespace weir::write
