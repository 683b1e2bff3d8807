#include "scan/table_scan.h"

#include <arrow/util/key_value_metadata.h>

#include "hudi/timeline/instant_time.h"
#include "scan/lost_files.h"
#include "scan/partition_filter.h"
#include "scan/slice/slice_reader.h"
#include "scan/table_listing.h"
#include "scan/time_range.h"
#include "weir/results.h"

namespace weir::scan {
namespace {

Result<ScanPlan> PlanSnapshot(const Context& context, Snapshot snapshot, const ReadOptions& options,
                              const sql::Predicate& bound = {}) {
  ARROW_ASSIGN_OR_RAISE(Selection query, Selection::Make(context, snapshot, options, {}, bound));
  ARROW_ASSIGN_OR_RAISE(auto slices, ListForReading(context, snapshot, query.filter()));
  std::string next_since = NextSince(context, snapshot);
  return ScanPlan{std::move(snapshot), std::move(query), std::move(slices), std::move(next_since)};
}

// The rows at the range's end that one of its writes made. They are in the groups that it wrote to.
Result<ScanPlan> PlanIncrement(const Context& context, Snapshot latest,
                               const ReadOptions& options) {
  ARROW_ASSIGN_OR_RAISE(TimeRange range, TimeRange::Load(context, std::move(latest), options,
                                                         /*always_with_commits=*/false));
  if (range.since == hudi::kEarliestTime) {
    ARROW_ASSIGN_OR_RAISE(ScanPlan plan, PlanSnapshot(context, std::move(range.end), options));
    plan.next_since = range.next_since;
    return plan;
  }
  if (!range.end.config.has_meta_columns) {
    return Unsupported(context.storage->Describe(""),
                       ": its rows do not say when they were written, ",
                       "since it has no meta columns; read its changes instead");
  }
  std::vector<sql::Value> instants;
  std::set<hudi::FileGroupId> groups;
  for (const auto& [instant, commit] : range.writes()) {
    if (!commit.is_service) instants.emplace_back(instant.time);
    if (instants.empty()) continue;
    for (const hudi::WriteStat& stat : commit.stats) groups.insert(stat.group);
  }
  ARROW_ASSIGN_OR_RAISE(
      sql::Predicate filter,
      sql::Predicate::Parse(options.where, *range.end.schema.stored, context.pool()));
  filter = filter.Within(schema::kCommitTimeColumn, instants, context.pool());
  ARROW_ASSIGN_OR_RAISE(Selection query, Selection::Make(context, range.end, options, {}, filter));
  ARROW_RETURN_NOT_OK(range.CheckComplete(context, query.filter()));
  const PartitionFilter partitions(range.end, query.filter());
  std::erase_if(
      groups, [&](const hudi::FileGroupId& group) { return !partitions.Admits(group.partition); });
  ARROW_ASSIGN_OR_RAISE(const GroupFiles files, ListChosenGroups(context, groups));
  ARROW_ASSIGN_OR_RAISE(auto slices, SlicesOf(context, range.end, files));
  ARROW_ASSIGN_OR_RAISE(const hudi::CleanedFiles meanwhile, CleanedSince(context, range.end));
  ARROW_RETURN_NOT_OK(CheckNoneCleaned(
      context, range.end, slices,
      [&](const hudi::FileGroupId& group) { return groups.contains(group); }, meanwhile));
  ARROW_RETURN_NOT_OK(CheckNoneLostOf(context, range.end, files));
  return ScanPlan{std::move(range.end), std::move(query), std::move(slices), range.next_since};
}

}  // namespace

Result<ScanPlan> PlanScan(const Context& context, Snapshot latest, const ReadOptions& options,
                          const sql::Predicate& bound) {
  const bool is_range = !options.since.empty() || !options.until.empty();
  if (!options.as_of.empty()) {
    if (is_range)
      return InvalidInput("as-of does not go with since or until; end the range with until");
    ARROW_ASSIGN_OR_RAISE(const std::string time,
                          At("as-of", hudi::ParseUserTime(options.as_of, latest.timeline.zone())));
    ARROW_ASSIGN_OR_RAISE(latest, Past::AsOf(context, std::move(latest), time));
  }
  ARROW_ASSIGN_OR_RAISE(ScanPlan plan,
                        is_range ? PlanIncrement(context, std::move(latest), options)
                                 : PlanSnapshot(context, std::move(latest), options, bound));
  if (options.read_optimized) {
    for (FileSlice& slice : plan.slices) slice.logs.clear();
    if (plan.snapshot.config.merge_on_read()) plan.next_since.clear();
  }
  std::erase_if(plan.slices, [&keys = plan.query.keys()](const FileSlice& slice) {
    return (!slice.base && slice.logs.empty()) || (keys && !keys->Admits(slice.group));
  });
  return plan;
}

Result<ReadTasks> TasksOfScan(const Context& context, ScanPlan plan, const ReadOptions& options) {
  if (!options.read_optimized) ARROW_RETURN_NOT_OK(CheckMergeable(context, plan.snapshot.config));
  // With no logs nothing is merged, so the ordering columns need not even exist.
  if (std::ranges::all_of(plan.slices, [](const FileSlice& slice) { return slice.logs.empty(); })) {
    plan.snapshot.config.ordering.clear();
  }
  ARROW_ASSIGN_OR_RAISE(Projection projection,
                        Projection::Make(plan.snapshot, plan.query.columns()));
  ARROW_ASSIGN_OR_RAISE(ReadTasks tasks, PrepareTasks(context, plan.snapshot, plan.query, options,
                                                      plan.next_since, 1));
  tasks.stages.resize(plan.slices.size());
  tasks.open = [plan = std::move(plan), projection = std::move(projection)](const Context& own,
                                                                            size_t i) {
    return ReadSlice(own, plan.snapshot, plan.slices[i], plan.query, projection);
  };
  return tasks;
}

Status CheckMergeable(const Context& context, const hudi::TableConfig& config) {
  if (!config.merge_on_read() || config.merge_refusal.empty()) return Status::OK();
  return Unsupported(context.storage->Describe(""), ": ", config.merge_refusal,
                     "; only a read-optimized query can do without it");
}

Result<ReadTasks> PrepareTasks(const Context& context, const Snapshot& snapshot,
                               const Selection& query, const ReadOptions& options,
                               const std::string& next_since, int slices) {
  if (options.limit.value_or(0) < 0) return InvalidInput("the limit cannot be negative");
  ReadTasks tasks{.schema = query.output(),
                  .task_bytes = slices * SliceReaderBytes(context, snapshot),
                  .limit = options.limit};
  if (!next_since.empty() && !options.limit) {
    tasks.schema =
        tasks.schema->WithMetadata(arrow::key_value_metadata({kNextSinceKey}, {next_since}));
  }
  return tasks;
}

Status ForEachChunkOfScan(const Context& context, const ScanPlan& plan,
                          const std::function<Status(const Chunk&)>& visit, int64_t visit_bytes) {
  if (plan.slices.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const Projection projection,
                        Projection::Make(plan.snapshot, plan.query.columns()));
  ARROW_ASSIGN_OR_RAISE(
      const Lease lease,
      context.work->Admit(plan.slices.size(),
                          SliceReaderBytes(context, plan.snapshot) + visit_bytes));
  return context.executor->ParallelFor(plan.slices.size(), lease.tasks(), [&](size_t i) {
    ARROW_ASSIGN_OR_RAISE(
        const auto rows, ReadSlice(context, plan.snapshot, plan.slices[i], plan.query, projection));
    return ForEachChunk(*rows, visit);
  });
}

// A log may delete, insert or lose to an older row, so only a merge tells. It needs just the keys.
Result<int64_t> CountRows(const Context& context, const Snapshot& snapshot,
                          std::vector<FileSlice> slices) {
  if (slices.empty()) return 0;
  ReadOptions options;
  if (snapshot.config.has_meta_columns) options.columns = {schema::kRecordKeyColumn};
  ARROW_ASSIGN_OR_RAISE(Selection query, Selection::Make(context, snapshot, options));
  ARROW_ASSIGN_OR_RAISE(
      ReadTasks tasks,
      TasksOfScan(context, {snapshot, std::move(query), std::move(slices)}, options));
  const auto batches = ReadInParallel(context, std::move(tasks));
  int64_t rows = 0;
  for (const auto& batch : *batches) {
    ARROW_RETURN_NOT_OK(batch);
    rows += (*batch)->num_rows();
  }
  return rows;
}

}  // namespace weir::scan
