#include "write/intake.h"

#include <arrow/record_batch.h>

#include <unordered_map>

#include "format/partition_path.h"
#include "format/record_key.h"
#include "scan/projection.h"
#include "write/conform.h"

namespace weir {
namespace {

class Intake {
 public:
  Intake(const Context& context, const Snapshot& snapshot, Operation operation)
      : snapshot_(snapshot),
        config_(snapshot.config),
        operation_(operation),
        pool_(context.pool()) {
    result_.spine = std::make_shared<Spine>(snapshot.merge_rule(), context.work);
  }

  // Thread-safe.
  Status Add(const InputBatch& batch) {
    const Status status = Guarded([&] { return Insert(batch); });
    const std::optional<int64_t> row = FailedRow(status);
    return At(row ? Concat(batch.file, ", row ", batch.first_row + *row + 1) : batch.file, status);
  }

  SortedInput Finish() { return std::move(result_); }

 private:
  Status Insert(const InputBatch& batch) {
    ARROW_ASSIGN_OR_RAISE(const auto rows, Conform(*batch.rows, snapshot_, operation_, pool_));
    ARROW_ASSIGN_OR_RAISE(const Chunk versions, ToVersions(*rows));
    ARROW_RETURN_NOT_OK(CheckOrdering(versions));
    ARROW_ASSIGN_OR_RAISE(const RowPartitions partitions,
                          MakePartitionPaths(config_, *rows, pool_));
    PoolVector<Placement> placements = Place(versions, partitions);
    return result_.spine->Insert(versions, placements, batch.arrival);
  }

  Result<Chunk> ToVersions(const arrow::RecordBatch& rows) const {
    const bool is_delete = operation_ == Operation::kDelete;
    Chunk versions(kFirstOrderingColumn);
    ARROW_ASSIGN_OR_RAISE(versions[kKeyColumn], MakeRecordKeys(config_, rows, pool_));
    ARROW_ASSIGN_OR_RAISE(versions[kOpColumn], is_delete
                                                   ? MakeOps(RowOp::kDelete, rows.num_rows(), pool_)
                                                   : OpsFromDeleteFlags(rows, pool_));
    for (const std::string& path : config_.ordering) {
      ARROW_ASSIGN_OR_RAISE(ColumnPtr column, ColumnAtPath(rows, path, pool_));
      if (column != nullptr) {
        versions.push_back(std::move(column));
      } else {
        const auto field = arrow::field(path, TypeAtPath(*snapshot_.schema.data, path));
        ARROW_RETURN_NOT_OK(AppendNullColumns({field}, versions, pool_));
      }
    }
    for (int i = 0; !is_delete && i < snapshot_.schema.data->num_fields(); ++i) {
      versions.push_back(rows.column_data(i));
    }
    return versions;
  }

  Status CheckOrdering(const Chunk& versions) const {
    for (size_t i = 0; i < config_.ordering.size(); ++i) {
      const arrow::ArrayData& column = *versions[kFirstOrderingColumn + i];
      for (int64_t row = 0; column.GetNullCount() > 0 && row < column.length; ++row) {
        if (!column.IsNull(row) || IsDelete(OpsOf(versions)[row])) continue;
        return RowError(row, "ordering column " + config_.ordering[i] +
                                 " is null; every row but a delete needs a value there");
      }
    }
    return Status::OK();
  }

  PoolVector<Placement> Place(const Chunk& versions, const RowPartitions& partitions) {
    // Number the batch's own destinations first, so that the shared map is locked only once.
    std::vector<std::pair<Destination, InputShard>> local;
    for (const std::string& path : partitions.paths) {
      if (!config_.buckets) local.emplace_back(Destination{.partition = path}, InputShard());
    }
    std::unordered_map<uint64_t, uint32_t> local_of_bucket;
    const Strings keys(*versions[kKeyColumn]);
    const RowOp* ops = OpsOf(versions);
    auto placements = MakePoolVector<Placement>(pool_, RowCount(versions));
    for (uint32_t row = 0; row < placements.size(); ++row) {
      uint32_t index = partitions.path_of_row[row];
      if (config_.buckets) {
        const int bucket = BucketOfKey(keys[row], config_.key, *config_.buckets);
        const auto [entry, is_new] =
            local_of_bucket.try_emplace(uint64_t{index} << 32 | bucket, local.size());
        if (is_new) local.emplace_back(Destination{partitions.paths[index], bucket}, InputShard());
        index = entry->second;
      }
      placements[row] = {index, row};
      if (!IsDelete(ops[row])) continue;
      local[index].second.has_deletes = true;
      local[index].second.has_unordered_deletes |=
          LacksOrdering(versions, row, config_.ordering.size());
    }
    Register(local, RowCount(versions));
    for (uint32_t row = 0; row < RowCount(versions); ++row) {
      const uint32_t shard = placements[row].shard = local[placements[row].shard].second.shard;
      if (IsDelete(ops[row]) && LacksOrdering(versions, row, config_.ordering.size())) {
        placements.push_back({UnorderedDeletesOf(shard), row});
      }
    }
    return placements;
  }

  // Gives each destination its shard of the spine.
  void Register(std::vector<std::pair<Destination, InputShard>>& local, int64_t rows) {
    const std::scoped_lock lock(mutex_);
    result_.rows += rows;
    for (auto& [destination, seen] : local) {
      const InputShard fresh{.shard = static_cast<uint32_t>(result_.shards.size())};
      InputShard& shared = result_.shards.try_emplace(destination, fresh).first->second;
      shared.has_deletes |= seen.has_deletes;
      shared.has_unordered_deletes |= seen.has_unordered_deletes;
      seen.shard = shared.shard;
    }
  }

  const Snapshot& snapshot_;
  const TableConfig& config_;
  Operation operation_;
  arrow::MemoryPool* pool_;
  std::mutex mutex_;
  SortedInput result_;
};

}  // namespace

Result<SortedInput> TakeInput(const Context& context, const Snapshot& snapshot, Operation operation,
                              InputBatch first, BatchFeed& feed, int workers) {
  Intake intake(context, snapshot, operation);
  const auto work = [&](size_t worker) {
    if (worker == 0) ARROW_RETURN_NOT_OK(intake.Add(std::exchange(first, {})));
    while (true) {
      ARROW_ASSIGN_OR_RAISE(const std::optional<InputBatch> batch, feed.Next());
      if (!batch) return Status::OK();
      ARROW_RETURN_NOT_OK(intake.Add(*batch));
    }
  };
  ARROW_RETURN_NOT_OK(context.executor->ParallelFor(workers, [&](size_t worker) {
    const Status status = Guarded([&] { return work(worker); });
    if (!status.ok()) feed.Stop();
    return status;
  }));
  SortedInput input = intake.Finish();
  ARROW_RETURN_NOT_OK(input.spine->Seal(workers));
  return input;
}

}  // namespace weir
