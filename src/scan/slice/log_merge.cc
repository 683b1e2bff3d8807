#include "scan/slice/log_merge.h"

#include <arrow/array/util.h>
#include <arrow/scalar.h>

#include "columns/gather.h"
#include "hudi/log/data_block.h"
#include "hudi/version_merger.h"
#include "spine/spine.h"

namespace weir::scan {
namespace {

class MergedSlice : public ChunkStream {
 public:
  MergedSlice(const Context& context, hudi::MergeRule rule, std::unique_ptr<ChunkStream> base,
              std::unique_ptr<ChunkStream> logs, hudi::VersionMerger::Output output)
      : base_(std::move(base)),
        logs_(std::move(logs)),
        merger_(*base_, *logs_, rule, output, *context.executor, context.pool()) {}

  Result<std::optional<Chunk>> Next() override { return merger_.Next(); }

 private:
  std::unique_ptr<ChunkStream> base_;
  std::unique_ptr<ChunkStream> logs_;
  hudi::VersionMerger merger_;
};

std::unique_ptr<ChunkStream> Screened(const Context& context, std::span<const LocatedBlock> blocks,
                                      const Projection& projection, const LogMerge& merge) {
  auto versions = ReadBlocks(context, blocks, projection, context.sizes().run, merge.narrow);
  return merge.screen ? MapChunks(std::move(versions), merge.screen) : std::move(versions);
}

// The number of the block's shape, which is added if it is new.
Result<size_t> FindShape(const Context& context, const LocatedBlock& located,
                         const Projection& projection, hudi::Shapes& shapes) {
  if (!located.is_partial() || located.block.type == hudi::LogBlockType::kDelete)
    return hudi::kWholeRecordShape;
  ARROW_ASSIGN_OR_RAISE(const auto file, located.Open(context));
  ARROW_ASSIGN_OR_RAISE(const auto names, InTableFile(context.storage->Describe(located.path),
                                                      hudi::ColumnsOfBlock(*file, located.block)));
  std::vector<bool> shape;
  for (const auto& field : projection.payload()->fields()) {
    shape.push_back(std::ranges::count(names, field->name()) > 0);
  }
  const size_t number =
      std::find(shapes.begin() + hudi::kWholeRecordShape, shapes.end(), shape) - shapes.begin();
  if (number == shapes.size()) shapes.push_back(std::move(shape));
  return number;
}

// Any version may give a column, so none can be dropped early, and base rows join them in the
// spine.
Result<std::unique_ptr<ChunkStream>> MergePartially(const Context& context, hudi::MergeRule rule,
                                                    const Projection& projection,
                                                    const LogMerge& merge) {
  spine::Spine spine(/*supersedes=*/nullptr, context.work);
  int64_t arrival = 0;
  const auto insert = [&](ChunkStream& versions, size_t shape) {
    return ForEachChunk(versions, [&](Chunk chunk) {
      ARROW_ASSIGN_OR_RAISE(const auto shapes, arrow::MakeArrayFromScalar(
                                                   arrow::Int32Scalar(static_cast<int32_t>(shape)),
                                                   RowCount(chunk), context.pool()));
      chunk.push_back(shapes->data());
      return spine.InsertWhole(chunk, arrival++);
    });
  };
  hudi::Shapes shapes(hudi::kWholeRecordShape + 1,
                      std::vector(projection.payload()->num_fields(), true));
  for (const LocatedBlock& located : merge.blocks) {
    ARROW_ASSIGN_OR_RAISE(const size_t shape, FindShape(context, located, projection, shapes));
    ARROW_RETURN_NOT_OK(insert(*Screened(context, {&located, 1}, projection, merge), shape));
  }
  ARROW_ASSIGN_OR_RAISE(const auto base, merge.open_base());
  ARROW_RETURN_NOT_OK(insert(*base, hudi::kBaseRowShape));
  ARROW_RETURN_NOT_OK(spine.Seal());
  return MapChunks(
      KeepKeysWhole(spine.Scan(0, context.sizes().chunk), *context.executor, context.pool()),
      [rule, shapes, output = merge.output,
       pool = context.pool()](const Chunk& versions) -> Result<Chunk> {
        ARROW_ASSIGN_OR_RAISE(Chunk rows, hudi::FoldPartialUpdates(versions, shapes, rule, pool));
        if (output == hudi::VersionMerger::Output::kVersions) return rows;
        return Chunk(rows.begin() + static_cast<int64_t>(rule.first_payload_column()), rows.end());
      });
}

}  // namespace

Result<std::unique_ptr<ChunkStream>> MergeLogs(const Context& context, hudi::MergeRule rule,
                                               const Projection& projection,
                                               const LogMerge& merge) {
  WEIR_ASSERT(!merge.earlier || !merge.has_partial_updates());
  if (merge.has_partial_updates()) return MergePartially(context, rule, projection, merge);
  // As in Hudi, the log records of a key are folded first, and only the winner meets the base row.
  spine::Spine logs(rule, context.work);
  if (merge.earlier) ARROW_RETURN_NOT_OK(logs.InsertWhole(*merge.earlier, /*arrival=*/-1));
  ARROW_RETURN_NOT_OK(logs.InsertAll(*Screened(context, merge.blocks, projection, merge)));
  ARROW_ASSIGN_OR_RAISE(auto base, merge.open_base());
  return std::make_unique<MergedSlice>(context, rule, std::move(base),
                                       logs.Scan(0, context.sizes().chunk), merge.output);
}

}  // namespace weir::scan
