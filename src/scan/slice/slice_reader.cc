#include "scan/slice/slice_reader.h"

#include "codec/parquet/memory.h"
#include "hudi/base_file/statistics.h"
#include "scan/slice/log_merge.h"

namespace weir::scan {
namespace {

Status NarrowToKeys(BaseFile& file, const Selection& query) {
  const std::optional<KeyFilter>& wanted = query.keys();
  if (!wanted) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(auto spans, file.SpansFor(wanted->keys(), wanted->count()));
  file.NarrowTo(std::move(spans));
  return Status::OK();
}

// The row groups whose statistics allow a row to pass.
std::vector<int> MatchingRowGroups(const BaseFile& file, const hudi::TableConfig& config,
                                   const Selection& query) {
  std::vector<int> row_groups = file.row_groups();
  std::erase_if(row_groups, [&](int row_group) {
    sql::KnownBounds known;
    for (const auto& [path, type] : query.filter().tested()) {
      if (config.drops_partition_columns && std::ranges::count(config.partition, path) > 0)
        continue;
      known[path] = hudi::BoundsOfColumn(file.parquet(), row_group, path, *type);
    }
    return !sql::MayHold(query.filter(), known);
  });
  return row_groups;
}

// A log record that passes the filter, or makes it fail, may yet lose to a base row that does not.
Status RequireRivals(const Context& context, const Selection& query, hudi::MergeRule rule,
                     const Chunk& versions, SkippedRowGroups& skipped) {
  if (skipped.empty()) return Status::OK();
  const Chunk payload(versions.begin() + static_cast<int64_t>(rule.first_payload_column()),
                      versions.end());
  Result<Picks> passing = query.Matches(context, payload);
  if (Is(ErrorKind::kInvalidInput, passing.status())) {
    passing = Picks(context.pool());
    passing->Add(0, 0, RowCount(versions));
  }
  ARROW_RETURN_NOT_OK(passing);
  const Strings keys(*versions[hudi::kKeyColumn]);
  for (const Pick& range : passing->ranges()) {
    for (uint32_t row = range.row; row < range.row + range.count; ++row) {
      if (!hudi::IsDelete(hudi::OpsOf(versions)[row])) skipped.Require(keys[row]);
    }
  }
  return Status::OK();
}

Result<std::unique_ptr<ChunkStream>> ReadRows(const Context& context, const Snapshot& snapshot,
                                              const FileSlice& slice, const Selection& query,
                                              const Projection& projection) {
  std::vector<LocatedBlock> blocks;
  std::optional<BaseFile> file;
  ARROW_RETURN_NOT_OK(
      context.SideBySide({[&] { return LiveBlocks(context, snapshot, slice).Value(&blocks); },
                          [&] { return OpenBase(context, slice, query).Value(&file); }}));
  LogMerge merge{.blocks = blocks,
                 .narrow = [&](BaseFile& block) { return NarrowToKeys(block, query); },
                 .open_base = [] { return std::unique_ptr<ChunkStream>(new EmptyStream()); }};
  if (!file) return MergeLogs(context, snapshot.merge_rule(), projection, merge);

  // A partial update makes rows that neither it nor the base file has.
  SkippedRowGroups skipped(*file, merge.has_partial_updates()
                                      ? file->row_groups()
                                      : MatchingRowGroups(*file, snapshot.config, query));
  if (blocks.empty()) {
    skipped.Apply();
    return file->ReadPayload(projection);
  }
  merge.screen = [&](Chunk versions) -> Result<Chunk> {
    ARROW_RETURN_NOT_OK(RequireRivals(context, query, snapshot.merge_rule(), versions, skipped));
    return versions;
  };
  merge.open_base = [&] {
    skipped.Apply();
    return file->ReadSorted(projection, context.sizes().chunk);
  };
  return MergeLogs(context, snapshot.merge_rule(), projection, merge);
}

}  // namespace

Result<std::optional<BaseFile>> OpenBase(const Context& context, const FileSlice& slice,
                                         const Selection& query) {
  if (!slice.base) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(BaseFile file, BaseFile::Open(context, slice, *slice.base));
  ARROW_RETURN_NOT_OK(NarrowToKeys(file, query));
  return file;
}

Result<std::unique_ptr<ChunkStream>> ReadSlice(const Context& context, const Snapshot& snapshot,
                                               const FileSlice& slice, const Selection& query,
                                               const Projection& projection) {
  ARROW_ASSIGN_OR_RAISE(Projection own,
                        projection.InPartition(snapshot.config, slice.group.partition));
  auto kept = std::make_shared<const Projection>(std::move(own));
  ARROW_ASSIGN_OR_RAISE(auto rows, ReadRows(context, snapshot, slice, query, *kept));
  return MakeStream(
      [kept, output = query.Apply(context, std::move(rows))] { return output->Next(); });
}

Result<std::unique_ptr<ChunkStream>> MergeSlice(const Context& context, const Snapshot& snapshot,
                                                const FileSlice& slice,
                                                const Projection& projection,
                                                hudi::VersionMerger::Output output) {
  ARROW_ASSIGN_OR_RAISE(const auto blocks, LiveBlocks(context, snapshot, slice));
  const auto open_base = [&]() -> Result<std::unique_ptr<ChunkStream>> {
    if (!slice.base) return std::make_unique<EmptyStream>();
    ARROW_ASSIGN_OR_RAISE(const BaseFile file, BaseFile::Open(context, slice, *slice.base));
    return file.ReadSorted(projection, context.sizes().chunk);
  };
  return MergeLogs(context, snapshot.merge_rule(), projection,
                   {.blocks = blocks, .open_base = open_base, .output = output});
}

int64_t SliceReaderBytes(const Context& context, const Snapshot& snapshot) {
  // The footer of a base file has an entry for each column of each row group.
  constexpr int64_t kBytesPerLeaf = 24 * kKiB;
  const int leaves = pq::CountLeaves(arrow::StructType(snapshot.schema.stored->fields()));
  const WorkSizes& sizes = context.sizes();
  return (sizes.task / 4 * 3) + (leaves * kBytesPerLeaf) +
         (context.storage->is_object_store() ? sizes.fetch : 0);
}

SkippedRowGroups::SkippedRowGroups(BaseFile& file, const std::vector<int>& wanted) : file_(file) {
  for (const int index : file.row_groups()) {
    if (!std::ranges::binary_search(wanted, index))
      skipped_.push_back({index, file.KeyRangeOf(index)});
  }
}

void SkippedRowGroups::Apply() const {
  std::vector<int> needed = file_.row_groups();
  std::erase_if(needed, [&](int index) {
    return std::ranges::binary_search(skipped_, index, {}, &Skipped::index);
  });
  file_.Narrow(needed);
}

}  // namespace weir::scan
