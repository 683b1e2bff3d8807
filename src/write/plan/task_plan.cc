#include <algorithm>

#include "hudi/base_file/base_file_writer.h"
#include "hudi/keys/partition_path.h"
#include "scan/slice/log_files.h"
#include "txn/refusals.h"
#include "weir/memory.h"
#include "write/plan/write_plan.h"
#include "write/routing/router.h"

namespace weir::write {
namespace {

// One shard of the input, for one partition.
struct Target {
  Destination destination;
  InputShard input;
};

Result<std::vector<Target>> ExpandPatterns(const SortedInput& input,
                                           const SlicesByPartition& slices) {
  std::map<Destination, InputShard> expanded;
  bool overlap = false;
  for (const auto& [destination, shard] : input.shards) {
    if (!hudi::IsPartitionPattern(destination.partition)) {
      overlap |= !expanded.emplace(destination, shard).second;
      continue;
    }
    for (const auto& [partition, of_partition] : slices) {
      if (!of_partition.empty() &&
          hudi::MatchesPartitionPattern(destination.partition, partition)) {
        overlap |= !expanded.emplace(Destination{partition, destination.bucket}, shard).second;
      }
    }
  }
  if (overlap) {
    return InvalidInput("the input files do not all have the same partition columns; ",
                        "delete with each kind apart");
  }
  std::vector<Target> targets;
  targets.reserve(expanded.size());
  for (const auto& [destination, shard] : expanded) targets.push_back({destination, shard});
  return targets;
}

// The meta columns of a log record, but for the key and the partition.
constexpr int64_t kLogMetaBytes = 128;

int64_t MostLogBytes(const GroupChanges& group) {
  const int64_t meta = kLogMetaBytes + std::ssize(group.slice.group.partition);
  return (2 * group.changes.CountBytes()) + (group.changes.CountRows() * meta);
}

// Plans one target. Thread-safe.
class Planner {
 public:
  Planner(const Context& context, const scan::Snapshot& snapshot, const Tuning& tuning,
          Operation operation, bool is_partial, const SortedInput& input, int files_at_once,
          const index::RememberedDeletes* remembered)
      : context_(context),
        snapshot_(snapshot),
        config_(snapshot.config),
        tuning_(tuning),
        operation_(operation),
        is_partial_(is_partial),
        may_insert_(std::ranges::none_of(input.columns->fields(),
                                         [&](const auto& field) {
                                           return !field->nullable() &&
                                                  input.absent.contains(field->name());
                                         })),
        input_(input.spine),
        edits_(input.edits),
        is_undo_(input.is_undo),
        files_at_once_(files_at_once),
        remembered_(remembered) {}

  Result<WritePlan> Plan(const Target& target, const std::vector<scan::FileSlice>& slices) const {
    ARROW_ASSIGN_OR_RAISE(WritePlan plan, PlaceRows(target, slices));
    for (WriteTask& task : plan.tasks) {
      task.is_in_old_partition = !slices.empty();
      task.is_crowded = task.new_rows.CountRows() > 0 && !GroupsToMerge(slices, tuning_).empty();
      for (GroupChanges& group : task.groups) {
        if (group.needs_rewrite) continue;
        ARROW_ASSIGN_OR_RAISE(group.needs_rewrite, ChangesMostRows(group, target.input));
        if (!group.needs_rewrite || plan.is_routed || config_.ordering.empty()) continue;
        // A rewrite forgets the deletes in logs, and no lookup has dropped the rows that lose to
        // them.
        ARROW_ASSIGN_OR_RAISE(const bool has_deletes,
                              scan::HasDeleteBlock(context_, snapshot_, group.slice));
        group.needs_rewrite = !has_deletes;
      }
    }
    return plan;
  }

 private:
  Result<WritePlan> PlaceRows(const Target& target,
                              const std::vector<scan::FileSlice>& slices) const {
    if (config_.buckets) return PlanBucket(target, slices);
    if (txn::LookLikeBuckets(slices)) return txn::UnknownBuckets();
    if (slices.empty()) return PlanNewFiles(target);
    ARROW_ASSIGN_OR_RAISE(const bool skips_lookup, CanSkipLookup(target, slices));
    if (skips_lookup) {
      const RoutedChanges none{.slices = std::vector<RoutedChanges::OfSlice>(slices.size())};
      return Distribute(target, slices, none, {input_, target.input.shard});
    }
    return PlanWithLookup(target, slices);
  }

  // If so, a new base file is cheaper than a log, which would leave each read with the old rows
  // too.
  Result<bool> ChangesMostRows(const GroupChanges& group, const InputShard& input) const {
    constexpr int64_t kLeastRows = 4096;  // Fewer cost little in any form.
    const scan::FileSlice& slice = group.slice;
    const int64_t rows = group.changes.CountRows();
    if (!config_.merge_on_read() || !tuning_.prefers_base_files || rows < kLeastRows ||
        !slice.base || slice.IsClaimed(snapshot_))
      return false;
    // The size of whole rows spares a look at the file; that of deletes tells nothing.
    if (!input.has_deletes && 4 * MostLogBytes(group) < slice.base->size) return false;
    ARROW_ASSIGN_OR_RAISE(const scan::BaseFile base,
                          scan::BaseFile::Open(context_, slice, *slice.base));
    return 2 * rows > base.rows();
  }

  // A key that a log has deleted is new to the user, but still in a base file. Hudi's indexes would
  // find it twice if an append put it into another.
  Result<bool> CanSkipLookup(const Target& target, std::span<const scan::FileSlice> slices) const {
    if (operation_ != Operation::kAppend || target.input.has_deletes) return false;
    if (config_.key.empty()) return true;
    for (const scan::FileSlice& slice : slices) {
      ARROW_ASSIGN_OR_RAISE(const bool has_deletes,
                            scan::HasDeleteBlock(context_, snapshot_, slice));
      if (has_deletes) return false;
    }
    ARROW_ASSIGN_OR_RAISE(const bool has_late_row, HasLateRow(target));
    return !has_late_row;
  }

  Result<bool> HasLateRow(const Target& target) const {
    if (remembered_ == nullptr) return false;
    return remembered_->HasLateRow(target.destination.partition, {input_, target.input.shard});
  }

  Result<WritePlan> PlanNewFiles(const Target& target) const {
    if (operation_ == Operation::kDelete) return WritePlan();
    ARROW_ASSIGN_OR_RAISE(const bool has_late_row, HasLateRow(target));
    if (is_partial_ || edits_ != Edits::kNone || has_late_row) return PlanWithLookup(target, {});
    return WritePlan{
        .tasks = {{.destination = target.destination, .new_rows = {input_, target.input.shard}}}};
  }

  Result<WritePlan> PlanWithLookup(const Target& target,
                                   std::span<const scan::FileSlice> slices) const {
    const RoutingRules rules{target.destination.partition, files_at_once_, may_insert_, is_undo_,
                             remembered_};
    const uint32_t shard = target.input.shard;
    ARROW_ASSIGN_OR_RAISE(
        const RoutedChanges routed,
        edits_ == Edits::kNone
            ? RouteChanges(context_, snapshot_, slices, *input_, shard, rules)
            : RouteEdits(context_, snapshot_, slices, {input_, shard}, edits_, rules));
    WritePlan plan =
        Distribute(target, slices, routed, {routed.spine, static_cast<uint32_t>(slices.size())});
    for (size_t i = 0; i < slices.size(); ++i) {
      if (routed.slices[i].knows_keys) plan.footprint.groups.insert(slices[i].group);
      if (!routed.slices[i].needs_rewrite || !slices[i].compaction_pending) continue;
      // The logs that follow would be named after the compaction, which is older than the new file.
      return Conflict("the unfinished compaction ", slices[i].instant, " has the file group ",
                      JoinPath(slices[i].group.partition, slices[i].group.file_id),
                      ", which this write must rewrite; ", CallTo("compact"), " finishes it");
    }
    return plan;
  }

  Result<WritePlan> PlanBucket(const Target& target,
                               const std::vector<scan::FileSlice>& slices) const {
    const scan::FileSlice* own = nullptr;
    for (const scan::FileSlice& slice : slices) {
      const std::optional<int> bucket = hudi::BucketOfFileId(slice.group.file_id);
      const bool is_own = bucket == target.destination.bucket;
      if (!bucket || bucket >= config_.buckets || (is_own && own != nullptr)) {
        return Corrupt("file group ", JoinPath(slice.group.partition, slice.group.file_id),
                       " does not fit the table's buckets; was it written without them?");
      }
      if (is_own) own = &slice;
    }
    if (own == nullptr) return PlanNewFiles(target);
    if (edits_ != Edits::kNone) return PlanWithLookup(target, {own, 1});
    ARROW_ASSIGN_OR_RAISE(bool needs_lookup, BucketNeedsLookup(target.input, *own));
    if (!needs_lookup) ARROW_RETURN_NOT_OK(HasLateRow(target).Value(&needs_lookup));
    if (needs_lookup || is_partial_) return PlanWithLookup(target, {own, 1});
    return WritePlan{.tasks = {{target.destination, {{*own, {input_, target.input.shard}}}}},
                     .appends_blindly = config_.merge_on_read(),
                     .is_routed = false};
  }

  // A bucket takes rows blindly. But a delete may depend on the stored row, or may not be worth a
  // rewrite, and Hudi's releases disagree on some that lose. docs/reference/format.md has the
  // cases.
  Result<bool> BucketNeedsLookup(const InputShard& input, const scan::FileSlice& slice) const {
    if (!config_.merge_on_read()) return input.has_deletes;
    if (config_.ordering.empty()) return false;
    const auto erases = [](const scan::DataFile& log) { return log.name.is_erasing_log(); };
    if (input.has_unordered_deletes || std::ranges::any_of(slice.logs, erases)) return true;
    const arrow::Type::type type =
        schema::TypeAtPath(*snapshot_.schema.data, config_.ordering[0])->id();
    const bool may_be_int_zero = type == arrow::Type::INT32 || type == arrow::Type::DATE32;
    if (config_.version == 6 || may_be_int_zero) {
      return input.has_deletes ? true : scan::HasDeleteBlock(context_, snapshot_, slice);
    }
    return input.has_deletes && type == arrow::Type::STRING && config_.version == 8;
  }

  WritePlan Distribute(const Target& target, std::span<const scan::FileSlice> slices,
                       const RoutedChanges& routed, const spine::RowSet& new_rows) const {
    WritePlan plan;
    std::vector<bool> filled(slices.size());
    const auto changes_of = [&](uint32_t i) {
      return GroupChanges{.slice = slices[i],
                          .changes = {routed.spine, i},
                          .erases = routed.slices[i].erases,
                          .needs_rewrite = routed.slices[i].needs_rewrite,
                          .leaving_copies = {routed.leaving_copies, i}};
    };
    if (new_rows.CountRows() > 0) {
      WriteTask& task = plan.tasks.emplace_back(target.destination);
      task.new_rows = new_rows;
      for (const uint32_t i : ChooseFilesToFill(slices, routed, new_rows)) {
        task.groups.push_back(changes_of(i));
        filled[i] = true;
      }
    }
    for (uint32_t i = 0; i < slices.size(); ++i) {
      const int64_t rows = spine::RowSet{routed.spine, i}.CountRows() +
                           spine::RowSet{routed.leaving_copies, i}.CountRows();
      if (!filled[i] && rows > 0) plan.tasks.push_back({target.destination, {changes_of(i)}});
    }
    return plan;
  }

  // Enough small files for the new rows, if there are that many.
  std::vector<uint32_t> ChooseFilesToFill(std::span<const scan::FileSlice> slices,
                                          const RoutedChanges& routed,
                                          const spine::RowSet& new_rows) const {
    const int64_t most =
        std::min(tuning_.small_file_bytes.value_or(INT64_MAX), tuning_.target_file_bytes / 6 * 5);
    const int64_t worth_it =
        tuning_.small_file_bytes ? most : std::min(most, FillableBytes(new_rows.CountBytes()));
    // Files that change anyway come first, and then the smallest.
    std::vector<std::tuple<bool, int64_t, uint32_t>> small;
    for (uint32_t i = 0; i < slices.size(); ++i) {
      const scan::FileSlice& slice = slices[i];
      const bool changes = spine::RowSet{routed.spine, i}.CountRows() > 0;
      const bool is_rewritten = changes && !config_.merge_on_read();
      if (!slice.base || slice.bytes() >= (is_rewritten ? most : worth_it) ||
          (!slice.logs.empty() && !tuning_.folds_logs) || slice.IsClaimed(snapshot_)) {
        continue;
      }
      // In a log, the deletes keep out the late rows of Hudi's writers too.
      if (config_.merge_on_read() && routed.slices[i].has_deletes) continue;
      small.emplace_back(!changes, slice.bytes(), i);
    }
    std::ranges::sort(small);
    // More than the rows can take in a file; the task stops filling when it runs out of rows.
    constexpr int64_t kMetaBytesPerRow = 64;
    int64_t needed = (2 * new_rows.CountBytes()) + (kMetaBytesPerRow * new_rows.CountRows());
    std::vector<uint32_t> chosen;
    for (const auto& [unchanged, size, index] : small) {
      if (needed <= 0) break;
      chosen.push_back(index);
      needed -= tuning_.target_file_bytes - size;
    }
    return chosen;
  }

  const Context& context_;
  const scan::Snapshot& snapshot_;
  const hudi::TableConfig& config_;
  const Tuning& tuning_;
  Operation operation_;
  bool is_partial_;
  bool may_insert_;
  std::shared_ptr<const spine::Spine> input_;
  Edits edits_;
  bool is_undo_;
  int files_at_once_;
  const index::RememberedDeletes* remembered_;
};

int64_t MostRoutingBytes(const WorkSizes& sizes, const spine::Spine& input,
                         std::span<const Target> targets, const SlicesByPartition& slices,
                         bool routes_all) {
  int64_t most = 0;
  for (const Target& target : targets) {
    if (slices.at(target.destination.partition).empty() && !routes_all) continue;
    most = std::max(most, index::LookupBytes(sizes, input, target.input.shard));
  }
  return most;
}

// Lets small logs take in those before them, as far as one write should inherit such work.
void ChooseLogTiers(const scan::Snapshot& snapshot, const Tuning& tuning, WritePlan& plan) {
  constexpr int64_t kMostOwnBytes = 1 * kMiB;
  constexpr int64_t kMostBytesInGroup = 2 * kMiB;
  constexpr int64_t kBytesPerLog = 64 * kKiB;
  // Such a log is one file, and is held whole.
  if (std::min(tuning.log_block_bytes, tuning.log_file_bytes) < 16 * kMiB) return;
  int64_t allowance = 8 * kMiB;
  for (WriteTask& task : plan.tasks) {
    for (GroupChanges& group : task.groups) {
      if (group.erases || group.needs_rewrite || MostLogBytes(group) > kMostOwnBytes) continue;
      allowance += kBytesPerLog;
      const bool merges = tuning.folds_logs && !group.slice.compaction_pending;
      group.tier = ChooseLogTier(group.slice, snapshot.config.version,
                                 merges ? std::min(allowance, kMostBytesInGroup) : -1);
      allowance -= group.tier->taken_bytes();
    }
  }
}

}  // namespace

Result<WritePlan> PlanTasks(const Context& context, const scan::Snapshot& snapshot,
                            const Tuning& tuning, Operation operation, bool is_partial,
                            const SortedInput& input, const SlicesByPartition& slices,
                            const index::RememberedDeletes* remembered) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<Target> targets, ExpandPatterns(input, slices));
  // The lookups of a few keys in files of ours take little memory, and on a store they mostly wait.
  const bool waits = context.MostlyWaits(input.bytes()) && snapshot.config.has_only_weir();
  Context own = context;
  if (waits) own.executor = context.fetcher;
  ARROW_ASSIGN_OR_RAISE(
      const Lease lease,
      context.work->Admit(waits ? targets.size() : context.executor->threads(),
                          MostRoutingBytes(context.sizes(), *input.spine, targets, slices,
                                           remembered != nullptr || input.edits != Edits::kNone),
                          own.executor->threads()));
  // With fewer targets than tasks, each has the memory of several to search files with.
  const int64_t bytes_per_file = waits ? 4 * kMiB : 30 * kMiB;
  const int64_t shares = (lease.tasks() / (std::ssize(targets) + 1)) + 1;
  const int64_t files_at_once = shares * context.sizes().task / bytes_per_file;
  const Planner planner(own, snapshot, tuning, operation, is_partial, input,
                        static_cast<int>(files_at_once), remembered);
  std::vector<WritePlan> parts(targets.size());
  ARROW_RETURN_NOT_OK(own.executor->ParallelFor(targets.size(), lease.tasks(), [&](size_t i) {
    return planner.Plan(targets[i], slices.at(targets[i].destination.partition)).Value(&parts[i]);
  }));
  WritePlan plan;
  for (WritePlan& part : parts) {
    for (const WriteTask& task : part.tasks) {
      for (const GroupChanges& group : task.groups) plan.footprint.groups.insert(group.slice.group);
    }
    std::ranges::move(part.tasks, std::back_inserter(plan.tasks));
    plan.footprint.groups.merge(part.footprint.groups);
    plan.appends_blindly |= part.appends_blindly;
    plan.is_routed &= part.is_routed;
  }
  if (snapshot.config.merge_on_read()) ChooseLogTiers(snapshot, tuning, plan);
  return plan;
}

int64_t TaskBytes(const WriteTask& task, const scan::Snapshot& snapshot, const Tuning& tuning,
                  const WorkSizes& sizes, int64_t log_block_cap) {
  const bool appends = snapshot.config.merge_on_read() &&
                       std::ranges::none_of(task.groups, &GroupChanges::needs_rewrite);
  int64_t largest_row = task.new_rows.LargestRowBytes();
  int64_t output = 0;
  for (const GroupChanges& group : task.groups) {
    largest_row = std::max(largest_row, group.changes.LargestRowBytes());
    if (!appends) continue;
    // Logs that it takes in are held as rows, and again in its own form.
    const int64_t taken = group.tier ? group.tier->taken_bytes() : 0;
    const int64_t rows = std::min(log_block_cap, MostLogBytes(group)) + (4 * taken);
    output = std::max(output, rows);
    // Half is for a Parquet block's writer, but many columns need more.
    if (WantsParquetBlocks(group, tuning, sizes, log_block_cap, /*rows_taken_in=*/taken))
      output =
          std::max(output, (rows / 2) + hudi::BaseFileWriter::BytesForColumns(snapshot.schema));
  }
  if (!appends || task.new_rows.CountRows() > 0) {
    output = std::max(output, hudi::BaseFileWriter::NeededBytes(snapshot.schema, sizes));
  }
  // Chunks are on their way between the steps, of which an append has fewer.
  const bool only_appends = appends && task.new_rows.CountRows() == 0;
  return sizes.merge + ((only_appends ? 2 : 8) * sizes.chunk) + output +
         (largest_row > sizes.chunk ? pq::kCopiesOfRow * largest_row : 0);
}

bool WantsParquetBlocks(const GroupChanges& group, const Tuning& tuning, const WorkSizes& sizes,
                        int64_t log_block_cap, int64_t rows_taken_in) {
  // Parquet's footer takes what a few dozen rows do, and opening it what decoding a thousand does.
  constexpr int64_t kLeastRows = 1024;
  // Its writer holds a huge row many times, and cannot keep closely to a small cap.
  return tuning.has_parquet_blocks.value_or(
      group.changes.CountRows() + rows_taken_in >= kLeastRows && log_block_cap >= 16 * kMiB &&
      group.changes.LargestRowBytes() <= sizes.chunk);
}

int64_t LogBlockCap(const Tuning& tuning, int64_t budget_bytes, int threads) {
  constexpr int64_t kFloorBytes = 16 * kMiB;  // Smaller blocks would slow down every read.
  constexpr double kShareOfTasks = 0.4;
  if (budget_bytes == kUnlimitedMemory) return tuning.log_block_bytes;
  const double per_task = static_cast<double>(budget_bytes) * kShareOfTasks / threads;
  const auto cap = static_cast<int64_t>(per_task * tuning.log_append_fraction);
  return std::min(tuning.log_block_bytes, std::max(kFloorBytes, cap));
}

}  // namespace weir::write
