// The edits of writes that go by a condition.

#include <arrow/record_batch.h>

#include "base/profile.h"
#include "base/text.h"
#include "scan/table_scan.h"
#include "write/edit/edit_attempt.h"

namespace weir::write {

Status DeleteWhere(RowEdits& edits, const std::string& condition) {
  const Context& context = edits.context();
  ReadOptions options{.columns = {schema::kRecordKeyColumn, schema::kPartitionPathColumn},
                      .where = condition};
  if (edits.is_by_copy()) options.columns.emplace_back(schema::kSequenceColumn);
  ARROW_ASSIGN_OR_RAISE(const scan::ScanPlan plan,
                        scan::PlanScan(context, edits.snapshot(), options));
  edits.DependOn(plan.query.filter());
  if (plan.slices.empty()) return Status::OK();
  BeginStage(JobStage::kRead);
  const auto remove = [&](const Chunk& chunk) {
    return edits.Delete({chunk[0], chunk[1], chunk.back()});
  };
  return scan::ForEachChunkOfScan(context, plan, remove, context.sizes().task / 2);
}

Status InsertWhere(RowEdits& edits, const SortedInput& input, const std::string& condition) {
  if (input.rows == 0) return Status::OK();
  const Context& context = edits.context();
  const hudi::MergeRule rule = edits.snapshot().merge_rule();
  ARROW_ASSIGN_OR_RAISE(const sql::Predicate filter,
                        sql::Predicate::Parse(condition, *input.columns, context.pool()));
  const auto insert = [&](const Chunk& versions) {
    const Picks live = hudi::LiveRows(versions, context.pool());
    if (live.rows() == 0) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const Chunk kept,
                          Gather(std::array{&versions}, live, *context.executor, context.pool()));
    const Chunk rows(kept.begin() + static_cast<int64_t>(rule.first_payload_column()), kept.end());
    if (filter.condition() != nullptr) {
      ARROW_ASSIGN_OR_RAISE(
          const Picks passing,
          filter.Select(*input.columns, rows, context.sizes().chunk, context.pool()));
      if (passing.rows() < live.rows()) {
        const auto ranges = passing.ranges();
        const int64_t row = ranges.empty() || ranges[0].row > 0 ? 0 : ranges[0].count;
        const std::string which =
            edits.snapshot().config.key.empty()
                ? "a row of the input"
                : "the input's row with the key " + Quoted(Strings(*kept[hudi::kKeyColumn])[row]);
        return InvalidInput(which,
                            " does not meet the condition; leave it out, or widen the condition");
      }
    }
    return edits.Insert(*arrow::RecordBatch::Make(input.columns, live.rows(), rows));
  };
  ARROW_ASSIGN_OR_RAISE(const Lease lease, context.work->Admit(input.shards.size()));
  return context.executor->ParallelFor(input.shards.size(), lease.tasks(), [&](size_t shard) {
    return ForEachChunk(*input.spine->Scan(shard, context.sizes().chunk), insert);
  });
}

}  // namespace weir::write
