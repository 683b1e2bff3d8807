#include <arrow/record_batch.h>

#include "base/profile.h"
#include "columns/row_codec.h"
#include "columns/string_column.h"
#include "scan/slice/slice_reader.h"
#include "services/rewriting.h"
#include "services/service_parts.h"
#include "services/services.h"
#include "txn/recovery.h"
#include "write/handles/handles.h"
#include "write/new_table.h"
#include "write/plan/upkeep_costs.h"

namespace weir::services {
namespace {

using SliceBatch = std::vector<scan::FileSlice>;

struct ClusterScope {
  std::vector<std::string> sort_by;
  bool takes_all_files = false;
  bool goes_by_cost = false;
  std::optional<std::set<std::string>> partitions;  // By default all.
};

ServiceParts PartsOf(const txn::Job& job, const ClusterScope& scope) {
  return {job.context(), scope.partitions, [&job, &scope](SliceBatch& slices) {
            if (scope.goes_by_cost) slices = write::GroupsToMerge(slices, job.options().tuning);
            if (scope.takes_all_files || scope.goes_by_cost) return;
            std::erase_if(slices, [&](const scan::FileSlice& slice) {
              return slice.bytes() >= job.options().ClusterBelowBytes();
            });
            if (slices.size() < 2) slices.clear();
          }};
}

std::vector<SliceBatch> CutIntoBatches(SliceBatch slices, const ClusterScope& scope) {
  constexpr int64_t kMostBatchBytes = 2 * kGiB;  // As in Hudi. It bounds what one task spills.
  std::vector<SliceBatch> batches;
  int64_t bytes = 0;
  for (scan::FileSlice& slice : slices) {
    if (batches.empty() || batches.back()[0].group.partition != slice.group.partition ||
        bytes >= kMostBatchBytes) {
      batches.emplace_back();
      bytes = 0;
    }
    bytes += slice.bytes();
    batches.back().push_back(std::move(slice));
  }
  std::erase_if(
      batches, [&](const SliceBatch& batch) { return !scope.takes_all_files && batch.size() < 2; });
  return batches;
}

Result<ColumnPtr> SortKeysOf(const Chunk& rows, const scan::Projection& projection,
                             const std::vector<std::string>& sort_by, arrow::MemoryPool* pool) {
  if (sort_by.empty()) return rows[schema::kKeyPosition];
  const auto batch = arrow::RecordBatch::Make(projection.payload(), RowCount(rows), rows);
  Chunk columns;
  for (const std::string& path : sort_by) {
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), schema::ColumnAtPath(*batch, path, pool));
  }
  return MakeSortKeys(columns, pool);
}

Status MergeBatch(write::TaskScope& scope, const scan::Projection& projection,
                  const SliceBatch& batch, const std::vector<std::string>& sort_by) {
  const Context& context = scope.context;
  ARROW_ASSIGN_OR_RAISE(const scan::Selection all,
                        scan::Selection::Make(context, scope.snapshot, {}));
  spine::Spine spine(/*supersedes=*/nullptr, context.work);
  int64_t arrival = 0;
  for (const scan::FileSlice& slice : batch) {
    ARROW_ASSIGN_OR_RAISE(const auto rows,
                          scan::ReadSlice(context, scope.snapshot, slice, all, projection));
    ARROW_RETURN_NOT_OK(ForEachChunk(*rows, [&](Chunk chunk) {
      ARROW_ASSIGN_OR_RAISE(ColumnPtr keys, SortKeysOf(chunk, projection, sort_by, context.pool()));
      chunk.insert(chunk.begin(), std::move(keys));
      return spine.InsertWhole(chunk, arrival++);
    }));
  }
  ARROW_RETURN_NOT_OK(spine.Seal());
  const auto sorted = MapChunks(
      spine.Scan(0, scope.ChunkBytes()),
      [](const Chunk& chunk) -> Result<Chunk> { return Chunk(chunk.begin() + 1, chunk.end()); });
  return write::WriteNewGroups(scope, {batch[0].group.partition}, *sorted, spine.CountRows(0),
                               sort_by.empty());
}

// Adds the current part to `result`, unless it fails.
Status ClusterPart(txn::Job& job, const scan::Snapshot& snapshot, const ClusterScope& scope,
                   ServiceParts& parts, bool dry_run, ServiceResult& result) {
  BeginStage(JobStage::kPlan);
  ARROW_RETURN_NOT_OK(write::CheckClusterable(snapshot, scope.sort_by));
  const std::vector<std::string> sort_by =
      schema::ResolvePaths(*snapshot.schema.data, scope.sort_by);
  ARROW_ASSIGN_OR_RAISE(SliceBatch slices, parts.List(snapshot));
  const std::vector<SliceBatch> batches = CutIntoBatches(std::move(slices), scope);
  hudi::CommitMetadata commit{.operation = "CLUSTER"};
  std::vector<std::vector<hudi::PlannedSlice>> planned;
  for (const SliceBatch& batch : batches) {
    std::ranges::transform(batch, std::back_inserter(planned.emplace_back()), ToPlanned);
    std::ranges::transform(batch, std::back_inserter(commit.replaced), &scan::FileSlice::group);
  }
  const int64_t groups = std::ssize(commit.replaced);
  if (dry_run || batches.empty()) {
    result.file_groups += groups;
    return Status::OK();
  }
  SliceBatch all;
  for (const SliceBatch& batch : batches) all.insert(all.end(), batch.begin(), batch.end());
  ARROW_RETURN_NOT_OK(CheckNoFileIsMissing(job.context(), snapshot, all));
  ARROW_ASSIGN_OR_RAISE(const std::string plan,
                        hudi::SerializeClusteringPlan(job.context(), planned, sort_by,
                                                      job.options().tuning.target_file_bytes));
  txn::Transaction transaction(job, snapshot,
                               {.groups = {commit.replaced.begin(), commit.replaced.end()},
                                .schema = snapshot.schema.data_avro,
                                .is_service = true});
  ARROW_RETURN_NOT_OK(transaction.Begin(hudi::ClusteringAction(snapshot.config), plan));
  const auto merge = [&](write::TaskScope& task, const scan::Projection& projection) {
    return MergeBatch(task, projection, batches[task.number], sort_by);
  };
  ARROW_ASSIGN_OR_RAISE(commit.stats,
                        RunRewrites(job, snapshot, transaction, batches.size(), merge));
  ARROW_RETURN_NOT_OK(CommitRewrite(snapshot, transaction, std::move(commit), result));
  result.file_groups += groups;
  return Status::OK();
}

// No more than one write should inherit. The others are met again with their next new group.
std::set<std::string> CrowdedPartitions(const txn::OwnCommit& commit) {
  std::set<std::string> partitions;
  const size_t most = 1 + (commit.bytes / (8 * kMiB)) + (commit.urgent.size() / 8);
  for (const hudi::WriteStat& stat : commit.urgent) {
    if (!stat.is_log() && partitions.size() < most) partitions.insert(stat.group.partition);
  }
  return partitions;
}

}  // namespace

Result<ServiceResult> Cluster(txn::Job& job, const std::vector<std::string>& sort_by,
                              bool dry_run) {
  const ClusterScope scope{sort_by.empty() ? job.options().services.cluster_sort : sort_by,
                           !sort_by.empty()};
  ServiceResult result{.service = "cluster"};
  ServiceParts parts = PartsOf(job, scope);
  const auto attempt = [&](const scan::Snapshot& snapshot) {
    return ClusterPart(job, snapshot, scope, parts, dry_run, result);
  };
  do {
    if (dry_run) {
      ARROW_ASSIGN_OR_RAISE(const scan::Snapshot snapshot, job.Load());
      ARROW_RETURN_NOT_OK(attempt(snapshot));
    } else {
      ARROW_RETURN_NOT_OK(txn::RunAttempts(job, attempt));
    }
  } while (parts.Advance());
  return result;
}

Result<ServiceResult> ClusterIfDue(txn::Job& job, const AfterWrite& write) {
  const hudi::TableConfig& config = write.commit.config;
  const hudi::Timeline& timeline = write.commit.timeline;
  if (config.buckets) return ServiceResult();
  const ServicePolicy& policy = job.options().services;
  ClusterScope scope{.sort_by = policy.cluster_sort, .goes_by_cost = !policy.clusters};
  std::vector<hudi::Instant> since_last;
  if (scope.goes_by_cost) {
    // Whoever has set a size for small files, or shares the table, has their own plans for them.
    if (!config.has_only_weir() || job.options().tuning.small_file_bytes) return ServiceResult();
    scope.partitions = CrowdedPartitions(write.commit);
    if (scope.partitions->empty()) return ServiceResult();
  } else {
    for (const hudi::Instant& commit : timeline.Commits()) {
      if (commit.action == hudi::Action::kReplaceCommit) since_last.clear();
      if (commit.action == hudi::WriteAction(config)) since_last.push_back(commit);
    }
    if (std::ssize(since_last) < policy.cluster_after_commits) return ServiceResult();
  }
  ARROW_ASSIGN_OR_RAISE(scan::Snapshot snapshot, txn::LoadRecovered(job));
  ServiceResult result{.service = "cluster"};
  const auto cluster = [&] {
    if (!scope.goes_by_cost) {
      // Only a new group can have given a partition one small file too many.
      ARROW_ASSIGN_OR_RAISE(scope.partitions, PartitionsWrittenBy(job.context(), config, since_last,
                                                                  [](const hudi::WriteStat& stat) {
                                                                    return stat.starts_group();
                                                                  }));
    }
    for (ServiceParts parts = PartsOf(job, scope);;) {
      ARROW_RETURN_NOT_OK(ClusterPart(job, snapshot, scope, parts, /*dry_run=*/false, result));
      if (!parts.Advance()) return Status::OK();
      ARROW_ASSIGN_OR_RAISE(snapshot, txn::LoadRecovered(job));
    }
  };
  const Status status = cluster();
  if (status.ok()) return result;
  if (!scan::LacksFile(status) || !snapshot.IsOutdated(job.context())) return status;
  return Conflict(status.message());
}

Result<ColumnPtr> MakeSortKeys(std::span<const ColumnPtr> columns, arrow::MemoryPool* pool) {
  std::vector<ColumnValues> all;
  for (const ColumnPtr& column : columns) all.emplace_back(*column);
  StringColumnBuilder keys(pool);
  std::string key;
  for (int64_t row = 0; row < columns[0]->length; ++row) {
    key.clear();
    for (const ColumnValues& column : all) {
      column.IsNull(row) ? key.push_back('\0') : EncodeValue(column, row, key);
    }
    keys.Append(key);
  }
  ColumnPtr column = keys.Finish();
  column->type = arrow::binary();
  return column;
}

}  // namespace weir::services
