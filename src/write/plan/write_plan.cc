#include "write/plan/write_plan.h"

#include "hudi/keys/partition_path.h"
#include "scan/lost_files.h"
#include "scan/table_listing.h"
#include "write/routing/router.h"

namespace weir::write {
namespace {

Result<SlicesByPartition> ListDestinations(const Context& context, const scan::Snapshot& snapshot,
                                           const SortedInput& input) {
  SlicesByPartition slices;
  for (const auto& [destination, shard] : input.shards) slices[destination.partition];
  std::vector<SlicesByPartition::value_type*> partitions;
  for (auto& entry : slices) partitions.push_back(&entry);
  if (std::ranges::any_of(partitions, [](auto* p) { return hudi::IsPartitionPattern(p->first); })) {
    ARROW_ASSIGN_OR_RAISE(auto all, scan::ListTable(context, snapshot));
    for (scan::FileSlice& slice : all) slices[slice.group.partition].push_back(std::move(slice));
    return slices;
  }
  ARROW_RETURN_NOT_OK(context.fetcher->ParallelFor(partitions.size(), [&](size_t i) {
    return scan::ListPartition(context, snapshot, partitions[i]->first)
        .Value(&partitions[i]->second);
  }));
  return slices;
}

// The shards whose destination is the partition, or a pattern that it matches.
std::vector<std::pair<Destination, InputShard>> ShardsFor(const SortedInput& input,
                                                          const std::string& partition,
                                                          bool has_patterns) {
  std::vector<std::pair<Destination, InputShard>> found;
  for (auto at = has_patterns ? input.shards.begin() : input.shards.lower_bound({partition});
       at != input.shards.end() && (has_patterns || at->first.partition == partition); ++at) {
    if (hudi::MatchesPartitionPattern(at->first.partition, partition)) found.emplace_back(*at);
  }
  return found;
}

// Makes the footprint cover a key of the input that a rival puts into a group that we do not know
// it in.
void WatchKeys(const hudi::TableConfig& config, Operation operation, const SortedInput& input,
               txn::Footprint& footprint) {
  const bool is_unplaced = config.rows_can_move() && operation != Operation::kDelete;
  const bool has_patterns = std::ranges::any_of(input.shards, [](const auto& shard) {
    return hudi::IsPartitionPattern(shard.first.partition);
  });
  if (config.buckets) {
    footprint.claims = [&input, has_patterns](const hudi::FileGroupId& group) {
      return std::ranges::any_of(ShardsFor(input, group.partition, has_patterns),
                                 [&](const auto& shard) {
                                   return shard.first.bucket == hudi::BucketOfFileId(group.file_id);
                                 });
    };
  } else {
    footprint.keys_in = [&input, has_patterns, is_unplaced](const std::string& partition) {
      std::vector<spine::RowSet> keys;
      for (const auto& shard : ShardsFor(input, is_unplaced ? "" : partition, has_patterns)) {
        keys.push_back({input.spine, shard.second.shard});
      }
      return keys;
    };
  }
}

Result<WritePlan> PlanOverwrite(const Context& context, const scan::Snapshot& snapshot,
                                const Tuning& tuning, Operation operation,
                                const SortedInput& input) {
  const bool is_whole = operation == Operation::kOverwriteTable;
  Relocation placed{input};
  if (snapshot.config.rows_can_move() && input.rows > 0) {
    ARROW_ASSIGN_OR_RAISE(placed, Relocate(context, snapshot, input, {}, MoveRule::kRefuse));
  }
  SlicesByPartition vacant;
  const std::set<std::string> partitions = placed.input.Partitions();
  for (const std::string& partition : partitions) vacant[partition];

  const bool checks_keys = snapshot.config.rows_can_move() && !is_whole;
  scan::SliceCollector collector(context, snapshot, scan::SliceCollector::Losses::kIgnore);
  ARROW_RETURN_NOT_OK(scan::ForChosenPartitions(
      context, snapshot, is_whole || checks_keys ? std::nullopt : std::optional(partitions),
      collector.visitor()));
  WritePlan plan;
  if (input.rows > 0) {
    ARROW_ASSIGN_OR_RAISE(
        plan, PlanTasks(context, snapshot, tuning, operation, false, placed.input, vacant));
  }
  std::vector<scan::FileSlice> kept;
  for (scan::FileSlice& slice : collector.Finish()) {
    if (is_whole || partitions.contains(slice.group.partition)) {
      plan.replaced.push_back(slice.group);
    } else {
      kept.push_back(std::move(slice));
    }
  }
  ARROW_RETURN_NOT_OK(scan::AddLostGroups(
      context, snapshot, is_whole ? std::nullopt : std::optional(partitions), plan.replaced));
  if (checks_keys) {
    ARROW_RETURN_NOT_OK(Relocate(context, snapshot, input, kept, MoveRule::kRefuse));
    WatchKeys(snapshot.config, operation, input, plan.footprint);
  }
  plan.footprint.groups.insert(plan.replaced.begin(), plan.replaced.end());
  plan.footprint.claims = [is_whole, partitions](const hudi::FileGroupId& group) {
    return is_whole || partitions.contains(group.partition);
  };
  return plan;
}

Result<WritePlan> PlanWithMoves(const Context& context, const scan::Snapshot& snapshot,
                                const Tuning& tuning, Operation operation, bool is_partial,
                                const SortedInput& input,
                                const index::RememberedDeletes* remembered) {
  std::vector<scan::FileSlice> all;
  if (operation != Operation::kAppend)
    ARROW_RETURN_NOT_OK(scan::ListTable(context, snapshot).Value(&all));
  ARROW_ASSIGN_OR_RAISE(Relocation placed,
                        Relocate(context, snapshot, input, all,
                                 is_partial ? MoveRule::kStay : MoveRule::kMove, remembered));
  ARROW_ASSIGN_OR_RAISE(const SlicesByPartition slices,
                        ListDestinations(context, snapshot, placed.input));
  ARROW_ASSIGN_OR_RAISE(WritePlan plan, PlanTasks(context, snapshot, tuning, operation, is_partial,
                                                  placed.input, slices));
  plan.moves = placed.moves;
  plan.footprint.groups.merge(placed.groups_read);
  return plan;
}

}  // namespace

Result<WritePlan> PlanWrite(const Context& context, const scan::Snapshot& snapshot,
                            const Tuning& tuning, Operation operation, bool is_partial,
                            const SortedInput& input, const index::RememberedDeletes& remembered) {
  if (Overwrites(operation)) return PlanOverwrite(context, snapshot, tuning, operation, input);
  WritePlan plan;
  if (input.rows == 0) return plan;
  const index::RememberedDeletes* deletes =
      remembered.MayConcern(input.oldest) ? &remembered : nullptr;
  if (snapshot.config.rows_can_move() && operation != Operation::kDelete) {
    ARROW_ASSIGN_OR_RAISE(
        plan, PlanWithMoves(context, snapshot, tuning, operation, is_partial, input, deletes));
  } else {
    ARROW_ASSIGN_OR_RAISE(const SlicesByPartition slices,
                          ListDestinations(context, snapshot, input));
    ARROW_ASSIGN_OR_RAISE(
        plan, PlanTasks(context, snapshot, tuning, operation, is_partial, input, slices, deletes));
  }
  WatchKeys(snapshot.config, operation, input, plan.footprint);
  return plan;
}

Result<WritePlan> PlanEdits(const Context& context, const scan::Snapshot& snapshot,
                            const Tuning& tuning, const SortedInput& edits) {
  if (edits.rows == 0) return WritePlan();
  ARROW_ASSIGN_OR_RAISE(const SlicesByPartition slices, ListDestinations(context, snapshot, edits));
  ARROW_ASSIGN_OR_RAISE(WritePlan plan, PlanTasks(context, snapshot, tuning, Operation::kUpsert,
                                                  /*is_partial=*/false, edits, slices));
  // Like a delete, each edit is bound for one partition, even if keys are global.
  WatchKeys(snapshot.config, Operation::kDelete, edits, plan.footprint);
  return plan;
}

Result<std::optional<hudi::ChangeCounts>> CountChanges(const Context& context,
                                                       const WritePlan& plan) {
  if (!plan.is_routed) return std::nullopt;
  hudi::ChangeCounts counts;
  const auto count = [&](const spine::RowSet& rows, bool is_new) {
    return ForEachChunk(*rows.Scan(context.sizes().chunk), [&](const Chunk& versions) {
      for (const hudi::RowOp op : std::span(hudi::OpsOf(versions), RowCount(versions))) {
        if (op == hudi::RowOp::kUpdate) ++counts.updates;
        if (op == hudi::RowOp::kInsert || op == hudi::RowOp::kUpsert) ++counts.inserts;
        if (op == hudi::RowOp::kDelete && !is_new) ++counts.deletes;
      }
      return Status::OK();
    });
  };
  for (const WriteTask& task : plan.tasks) {
    ARROW_RETURN_NOT_OK(count(task.new_rows, true));
    for (const GroupChanges& group : task.groups) ARROW_RETURN_NOT_OK(count(group.changes, false));
  }
  return counts;
}

}  // namespace weir::write
