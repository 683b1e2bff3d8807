#include "write/edit/placed_rows.h"

#include <unordered_map>

#include "hudi/keys/record_key.h"

namespace weir::write {

PlacedRows::PlacedRows(const Context& context, const hudi::TableConfig& config)
    : context_(context),
      config_(config),
      rows_(hudi::MergeRule(0), context.work),
      destinations_(*context.budget, config) {}

Status PlacedRows::Add(const Chunk& versions, const hudi::RowPartitions& partitions) {
  const Strings keys(*versions[hudi::kKeyColumn]);
  const hudi::RowOp* ops = hudi::OpsOf(versions);
  auto shards = MakePoolVector<uint32_t>(context_.pool(), RowCount(versions));
  std::unordered_map<uint64_t, InputShard*> known;
  MutexLock lock(mutex_);
  InputShard* shard = nullptr;
  for (uint64_t row = 0, previous = UINT64_MAX; row < shards.size(); ++row) {
    const uint32_t path = partitions.path_of_row[row];
    const std::optional<int> bucket =
        config_.buckets ? std::optional(hudi::BucketOfKey(keys[row], config_)) : std::nullopt;
    const uint64_t place = uint64_t{path} << 32 | bucket.value_or(0);
    if (std::exchange(previous, place) != place) shard = known[place];
    if (shard == nullptr) {
      const Destination destination{partitions.paths[path], bucket};
      ARROW_RETURN_NOT_OK(destinations_.Add(destination));
      const InputShard fresh{.shard = static_cast<uint32_t>(placed_.shards.size())};
      shard = known[place] = &placed_.shards.try_emplace(destination, fresh).first->second;
    }
    shard->has_deletes |= hudi::IsDelete(ops[row]);
    shards[row] = shard->shard;
  }
  placed_.rows += RowCount(versions);
  lock.unlock();
  return rows_.Add(shards, versions);
}

Result<SortedInput> PlacedRows::Finish() {
  const MutexLock lock(mutex_);
  ARROW_ASSIGN_OR_RAISE(placed_.spine, rows_.Finish());
  return std::move(placed_);
}

decltype(txn::Footprint::keys_in) KeysByPartition(const SortedInput& rows, bool is_in_all) {
  return [spine = rows.spine, shards = rows.shards, is_in_all](const std::string& partition) {
    const std::string own = is_in_all ? "" : partition;
    std::vector<spine::RowSet> keys;
    for (auto at = shards.lower_bound({own}); at != shards.end() && at->first.partition == own;
         ++at)
      keys.push_back({spine, at->second.shard});
    return keys;
  };
}

hudi::RowPartitions PartitionsNamedBy(const arrow::ArrayData& paths, arrow::MemoryPool* pool) {
  const Strings texts(paths);
  hudi::RowPartitions partitions{.path_of_row = MakePoolVector<uint32_t>(pool, paths.length)};
  std::unordered_map<std::string_view, uint32_t> numbers;
  for (int64_t row = 0; row < paths.length; ++row) {
    if (row > 0 && texts[row] == texts[row - 1]) {
      partitions.path_of_row[row] = partitions.path_of_row[row - 1];
      continue;
    }
    const auto [entry, is_new] = numbers.try_emplace(texts[row], numbers.size());
    if (is_new) partitions.paths.emplace_back(texts[row]);
    partitions.path_of_row[row] = entry->second;
  }
  return partitions;
}

Result<Chunk> BareVersions(const scan::Snapshot& snapshot, const ColumnPtr& keys, hudi::RowOp op,
                           arrow::MemoryPool* pool) {
  Chunk versions = {keys};
  ARROW_ASSIGN_OR_RAISE(versions.emplace_back(), hudi::MakeOps(op, keys->length, pool));
  for (const std::string& path : snapshot.config.ordering) {
    const auto field = arrow::field(path, schema::TypeAtPath(*snapshot.schema.data, path));
    ARROW_RETURN_NOT_OK(AppendNullColumns({field}, versions, pool));
  }
  return versions;
}

}  // namespace weir::write
