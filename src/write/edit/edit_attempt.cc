#include "write/edit/edit_attempt.h"

#include "adopt/open_questions.h"
#include "adopt/spark_zone.h"
#include "base/profile.h"
#include "base/text.h"
#include "index/key_lookup.h"
#include "scan/table_listing.h"
#include "write/attempt.h"
#include "write/routing/router.h"

namespace weir::write {
namespace {

Status RefuseSecondPartition(const scan::Snapshot& snapshot, std::string_view key,
                             const std::string& partition) {
  if (!snapshot.config.rows_can_move()) {
    return adopt::AskForIndex(
        snapshot, Concat("the key ", Quoted(key), " would be in more than one partition"));
  }
  if (!partition.empty()) return KeyIsTaken(key, partition);
  return InvalidInput("two new rows have the key ", Quoted(key),
                      ", and the table can hold only one; leave one out");
}

// Fails if a key that enters a partition would also be in another.
Status CheckCrossings(const Context& context, const scan::Snapshot& snapshot,
                      const spine::RowSet& crossings, txn::Footprint& footprint) {
  if (crossings.CountRows() == 0) return Status::OK();
  const WorkSizes& sizes = context.sizes();
  ARROW_ASSIGN_OR_RAISE(const auto slices, scan::ListTable(context, snapshot));
  ARROW_ASSIGN_OR_RAISE(const Lease lease,
                        context.work->Admit(context.executor->threads(),
                                            index::LookupBytes(sizes, *crossings.spine, 0)));
  index::KeyLookup lookup(context, snapshot, slices,
                          index::LookupChunks(sizes, *crossings.spine, 0), lease.tasks());
  footprint.WatchKeys([crossings](const std::string&) { return std::vector{crossings}; });
  const auto chunks = KeepKeysWhole(crossings.spine->ScanAll(0, sizes.lookup / 2),
                                    *context.executor, context.pool());
  return ForEachChunk(*chunks, [&](const Chunk& versions) {
    // Only a key that enters more partitions than it leaves can come to be in one too many.
    const Strings keys(*versions[hudi::kKeyColumn]);
    Picks growing(context.pool());
    for (int64_t row = 0, end = 0; row < RowCount(versions); row = end) {
      end = EndOfKey(keys, row, RowCount(versions));
      const int64_t entering = std::count(hudi::OpsOf(versions) + row, hudi::OpsOf(versions) + end,
                                          hudi::RowOp::kInsert);
      const int64_t gain = entering - (end - row - entering);
      if (gain > 0 && entering > 1) return RefuseSecondPartition(snapshot, keys[row], "");
      if (gain > 0) growing.Add(0, row);
    }
    if (growing.rows() == 0) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const Chunk asked, Gather(std::array{&versions}, growing,
                                                    *context.executor, context.pool()));
    ARROW_ASSIGN_OR_RAISE(const index::KeyStates found, lookup.Find(asked));
    const auto taken = std::ranges::find_if(found.states, &index::KeyState::live);
    if (taken == found.states.end()) return Status::OK();
    return RefuseSecondPartition(snapshot, Strings(*asked[hudi::kKeyColumn])[taken->key],
                                 slices[taken->slice].group.partition);
  });
}

Status CheckSparkAgrees(const Context& context, const scan::Snapshot& snapshot,
                        const WritePlan& plan) {
  if (snapshot.config.created_by_weir) return Status::OK();
  if (!plan.tasks.empty() && adopt::MayHaveBuckets(snapshot))
    return adopt::AskForIndex(snapshot, "Spark fails on files that lack its buckets");
  return adopt::CheckClocksHaveNotChanged(snapshot, context.clock->Now());
}

Result<WriteResult> AttemptEditsOfKind(txn::Job& job, const WriteAttempt& attempt,
                                       const WriteRequest& request, const Editor& editor,
                                       Edits kind) {
  const Context& context = job.context();
  const scan::Snapshot& snapshot = attempt.snapshot();
  RowEdits edits(context, snapshot, request.operation, kind);
  ARROW_RETURN_NOT_OK(Guarded([&] { return editor(edits); }));

  BeginStage(JobStage::kLookup);
  ARROW_ASSIGN_OR_RAISE(const SortedInput input, edits.Finish());
  ARROW_ASSIGN_OR_RAISE(const spine::RowSet crossings, edits.FinishCrossings());
  ARROW_ASSIGN_OR_RAISE(WritePlan plan, PlanEdits(context, snapshot,
                                                  TuningFor(job, snapshot.config, request), input));
  ARROW_RETURN_NOT_OK(CheckCrossings(context, snapshot, crossings, plan.footprint));
  ARROW_RETURN_NOT_OK(CheckCommitFits(*context.budget, snapshot.config, plan));
  ARROW_RETURN_NOT_OK(At(context.storage->Describe(""), CheckSparkAgrees(context, snapshot, plan)));

  WriteResult result;
  if (request.options.dry_run) {
    ARROW_ASSIGN_OR_RAISE(result, attempt.DryRun({}, input.rows));
  } else {
    // No delete that a rival records can make an edit late.
    const SortedInput nothing_late;
    attempt.deletes().Add(nothing_late);
    ARROW_RETURN_NOT_OK(attempt.deletes().ForgetOverridden(input));
    edits.AddDependencies(plan.footprint);
    ARROW_ASSIGN_OR_RAISE(result, attempt.RunAndCommit(std::move(plan), input));
  }
  edits.Count(result);
  return result;
}

}  // namespace

Result<WriteResult> AttemptEdits(txn::Job& job, scan::Snapshot snapshot,
                                 const WriteRequest& request, const Editor& editor,
                                 const std::shared_ptr<arrow::Schema>& columns) {
  BeginStage(JobStage::kPlan);
  WriteAttempt attempt(job, std::move(snapshot), request);
  ARROW_RETURN_NOT_OK(attempt.TakeColumns(columns));
  ARROW_RETURN_NOT_OK(attempt.LoadDeletes());
  Result<WriteResult> result = AttemptEditsOfKind(job, attempt, request, editor, Edits::kByKey);
  if (!IsMetCopies(result.status())) return result;
  return AttemptEditsOfKind(job, attempt, request, editor, Edits::kByCopy);
}

}  // namespace weir::write
