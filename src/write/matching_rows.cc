#include "write/matching_rows.h"

#include <arrow/record_batch.h>

#include "scan/slice/slice_reader.h"
#include "write/intake/conform.h"

namespace weir::write {

Result<std::unique_ptr<MatchingRows>> MatchingRows::Find(const Context& context,
                                                         const scan::Snapshot& snapshot,
                                                         const std::string& condition) {
  // Without ordering values, so that no copy of a key that is stored twice outlives its delete.
  hudi::TableConfig unordered = snapshot.config;
  unordered.ordering.clear();
  const input::InputExpectation expected =
      ExpectInput(unordered, *snapshot.schema.data, Operation::kDelete);
  ARROW_ASSIGN_OR_RAISE(
      scan::ScanPlan plan,
      scan::PlanScan(context, snapshot,
                     {.columns = expected.columns->field_names(), .where = condition}));
  ARROW_ASSIGN_OR_RAISE(scan::Projection projection,
                        scan::Projection::Make(snapshot, plan.query.columns()));
  return std::make_unique<MatchingRows>(std::move(plan), std::move(projection));
}

Result<std::optional<input::InputSplit>> MatchingRows::NextSplit() {
  if (next_ == plan_.slices.size()) return std::nullopt;
  const scan::FileSlice& slice = plan_.slices[next_++];
  auto read = [this, &slice, rows = std::shared_ptr<ChunkStream>()]() mutable
      -> Result<std::shared_ptr<arrow::RecordBatch>> {
    if (rows == nullptr) {
      ARROW_ASSIGN_OR_RAISE(
          rows, scan::ReadSlice(*context_, plan_.snapshot, slice, plan_.query, projection_));
    }
    ARROW_ASSIGN_OR_RAISE(const std::optional<Chunk> chunk, rows->Next());
    return chunk ? arrow::RecordBatch::Make(plan_.query.output(), RowCount(*chunk), *chunk)
                 : nullptr;
  };
  input::InputSplit split{.name = context_->storage->Describe(slice.group.partition)};
  ARROW_ASSIGN_OR_RAISE(split.batches,
                        arrow::RecordBatchReader::MakeFromIterator(
                            arrow::MakeFunctionIterator(std::move(read)), plan_.query.output()));
  return split;
}

}  // namespace weir::write
