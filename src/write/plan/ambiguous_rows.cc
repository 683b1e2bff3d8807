#include "adopt/spark_zone.h"
#include "base/text.h"
#include "columns/gather.h"
#include "index/key_lookup.h"
#include "scan/table_listing.h"
#include "write/plan/write_plan.h"

namespace weir::write {
namespace {

Chunk WithoutPayload(const Chunk& versions, hudi::MergeRule rule) {
  return {versions.begin(), versions.begin() + static_cast<int64_t>(rule.first_payload_column())};
}

// Fails unless the last version of each key is also the one that wins by its ordering value.
Status CheckLastVersionsWin(const hudi::TableConfig& config, ChunkStream& versions) {
  const hudi::MergeRule rule(config.ordering.size());
  Chunk best;
  int64_t best_row = 0;
  bool last_has_lost = false;
  const auto best_key = [&] { return Strings(*best[hudi::kKeyColumn])[best_row]; };
  const auto end_key = [&] {
    if (!last_has_lost) return Status::OK();
    return adopt::AskForMergeRule(config,
                                  Concat("the input's last row of the key ", Quoted(best_key()),
                                         " is older than an earlier one"));
  };
  ARROW_RETURN_NOT_OK(ForEachChunk(versions, [&](const Chunk& chunk) {
    const Strings keys(*chunk[hudi::kKeyColumn]);
    for (int64_t row = 0; row < RowCount(chunk); ++row) {
      const bool repeats = !best.empty() && best_key() == keys[row];
      if (!repeats) ARROW_RETURN_NOT_OK(end_key());
      last_has_lost = repeats && !rule(chunk, row, best, best_row);
      if (last_has_lost) continue;
      if (best.empty() || best[hudi::kKeyColumn] != chunk[hudi::kKeyColumn])
        best = WithoutPayload(chunk, rule);
      best_row = row;
    }
    return Status::OK();
  }));
  return end_key();
}

// Compares a write's input with the stored rows.
class AmbiguityCheck {
 public:
  AmbiguityCheck(const Context& context, const scan::Snapshot& snapshot, Operation operation,
                 const SortedInput& input)
      : context_(context),
        snapshot_(snapshot),
        config_(snapshot.config),
        operation_(operation),
        input_(input),
        new_keys_(snapshot.merge_rule(), context.work) {}

  Status Run() {
    for (const auto& [destination, shard] : input_.shards)
      ARROW_RETURN_NOT_OK(LookAtHome(destination, shard.shard));
    if (new_keys_.CountRows(0) == 0) return Status::OK();
    const WorkSizes& sizes = context_.sizes();
    ARROW_ASSIGN_OR_RAISE(const Lease lease,
                          context_.work->Admit(context_.executor->threads(),
                                               index::LookupBytes(sizes, new_keys_, 0)));
    ARROW_RETURN_NOT_OK(new_keys_.Seal());
    ARROW_RETURN_NOT_OK(CheckNewKeysDiffer());
    return LookElsewhere(lease.tasks());
  }

  // The keys whose last version is no delete.
  int64_t upserted_keys() const { return upserted_keys_; }

 private:
  Status ListAllSlices() {
    if (std::exchange(has_listed_all_, true)) return Status::OK();
    return scan::ListTable(context_, snapshot_).Value(&all_);
  }

  // The slices in which the write looks for the destination's keys.
  Result<std::vector<scan::FileSlice>> HomeOf(const Destination& destination) {
    std::vector<scan::FileSlice> home;
    if (operation_ != Operation::kUpsert && operation_ != Operation::kDelete) return home;
    const bool is_unplaced = config_.rows_can_move() && operation_ != Operation::kDelete;
    if (is_unplaced || hudi::IsPartitionPattern(destination.partition)) {
      ARROW_RETURN_NOT_OK(ListAllSlices());
      std::ranges::copy_if(all_, std::back_inserter(home), [&](const scan::FileSlice& slice) {
        return is_unplaced ||
               hudi::MatchesPartitionPattern(destination.partition, slice.group.partition);
      });
    } else {
      ARROW_ASSIGN_OR_RAISE(home, scan::ListPartition(context_, snapshot_, destination.partition));
    }
    std::erase_if(home, [&](const scan::FileSlice& slice) {
      return destination.bucket && destination.bucket != hudi::BucketOfFileId(slice.group.file_id);
    });
    return home;
  }

  // Fails for a row that loses to a stored one, and notes the keys that are new where they go.
  Status LookAtHome(const Destination& destination, uint32_t shard) {
    const WorkSizes& sizes = context_.sizes();
    const spine::Spine& rows = *input_.spine;
    ARROW_ASSIGN_OR_RAISE(const std::vector<scan::FileSlice> home, HomeOf(destination));
    const bool notes_new_keys =
        adopt::MayHaveGlobalIndex(config_) && (!has_listed_all_ || home.size() < all_.size());
    if (!notes_new_keys && !adopt::IsMergeRuleOpen(config_)) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(
        const Lease lease,
        context_.work->Admit(context_.executor->threads(), index::LookupBytes(sizes, rows, shard)));
    index::KeyLookup lookup(context_, snapshot_, home, index::LookupChunks(sizes, rows, shard),
                            lease.tasks());
    return ForEachChunk(*rows.Scan(shard, sizes.lookup), [&](const Chunk& versions) {
      ARROW_ASSIGN_OR_RAISE(const index::KeyStates found, lookup.Find(versions));
      if (adopt::IsMergeRuleOpen(config_)) ARROW_RETURN_NOT_OK(CheckNoneLoses(versions, found));
      upserted_keys_ += std::ranges::count_if(std::span(hudi::OpsOf(versions), RowCount(versions)),
                                              [](hudi::RowOp op) { return !hudi::IsDelete(op); });
      return notes_new_keys ? NoteNewKeys(versions, found) : Status::OK();
    });
  }

  Status CheckNoneLoses(const Chunk& versions, const index::KeyStates& found) const {
    for (const index::KeyState& state : found.states) {
      if (!state.live || state.incoming_wins ||
          hudi::LacksOrdering(versions, state.key, config_.ordering.size()))
        continue;
      return adopt::AskForMergeRule(config_,
                                    Concat("the input's row of the key ",
                                           Quoted(Strings(*versions[hudi::kKeyColumn])[state.key]),
                                           " is older than the stored one"));
    }
    return Status::OK();
  }

  Status NoteNewKeys(const Chunk& versions, const index::KeyStates& found) {
    auto placements = MakePoolVector<spine::Placement>(context_.pool());
    auto state = found.states.begin();
    for (uint32_t row = 0; row < RowCount(versions); ++row) {
      bool is_live = false;
      for (; state != found.states.end() && state->key == row; ++state) is_live |= state->live;
      if (!is_live) placements.push_back({0, row});
    }
    return new_keys_.Insert(WithoutPayload(versions, snapshot_.merge_rule()), placements,
                            arrivals_++);
  }

  // Each destination has given a key at most once.
  Status CheckNewKeysDiffer() const {
    const auto sorted = KeepKeysWhole(new_keys_.ScanAll(0, context_.sizes().chunk),
                                      *context_.executor, context_.pool());
    return ForEachChunk(*sorted, [&](const Chunk& versions) {
      const Strings keys(*versions[hudi::kKeyColumn]);
      const hudi::RowOp* ops = hudi::OpsOf(versions);
      for (int64_t row = 1; row < RowCount(versions); ++row) {
        if (keys[row] != keys[row - 1] ||
            (hudi::IsDelete(ops[row]) && hudi::IsDelete(ops[row - 1])))
          continue;
        return adopt::AskForIndex(snapshot_, Concat("the input has the key ", Quoted(keys[row]),
                                                    " in more than one partition"));
      }
      return Status::OK();
    });
  }

  Status LookElsewhere(int files_at_once) {
    if (operation_ == Operation::kOverwriteTable) return Status::OK();
    ARROW_RETURN_NOT_OK(ListAllSlices());
    std::erase_if(all_, [&](const scan::FileSlice& slice) {
      return Overwrites(operation_) && input_.shards.contains({slice.group.partition});
    });
    const WorkSizes& sizes = context_.sizes();
    index::KeyLookup lookup(context_, snapshot_, all_, index::LookupChunks(sizes, new_keys_, 0),
                            files_at_once);
    return ForEachChunk(*new_keys_.Scan(0, sizes.lookup), [&](const Chunk& versions) {
      ARROW_ASSIGN_OR_RAISE(const index::KeyStates found, lookup.Find(versions));
      const auto state = std::ranges::find_if(found.states, &index::KeyState::live);
      if (state == found.states.end()) return Status::OK();
      return adopt::AskForIndex(
          snapshot_,
          Concat("the key ", Quoted(Strings(*versions[hudi::kKeyColumn])[state->key]),
                 " is stored in the partition ", Quoted(all_[state->slice].group.partition),
                 ", but the input has it in another"));
    });
  }

  const Context& context_;
  const scan::Snapshot& snapshot_;
  const hudi::TableConfig& config_;
  Operation operation_;
  const SortedInput& input_;
  bool has_listed_all_ = false;
  std::vector<scan::FileSlice> all_;
  spine::Spine new_keys_;  // As versions without a payload.
  int64_t arrivals_ = 0;
  int64_t upserted_keys_ = 0;
};

Status CheckRowsAreUnambiguous(const Context& context, const scan::Snapshot& snapshot,
                               Operation operation, bool is_partial, const SortedInput& input,
                               const WritePlan& plan) {
  const hudi::TableConfig& config = snapshot.config;
  if (adopt::MayHaveBuckets(snapshot) && !plan.tasks.empty()) {
    return adopt::AskForIndex(
        snapshot,
        "Spark fails on files that lack its buckets, no file shows yet whether it "
        "has any");
  }
  if (!adopt::MayHaveGlobalIndex(config) && !adopt::IsMergeRuleOpen(config)) return Status::OK();
  ARROW_RETURN_NOT_OK(CheckInputOrder(context, config, input));
  AmbiguityCheck check(context, snapshot, operation, input);
  ARROW_RETURN_NOT_OK(check.Run());
  if (!adopt::IsMergeRuleOpen(config) || is_partial) return Status::OK();
  // No row loses to a live one, so one that the plan leaves out has lost to a delete.
  ARROW_ASSIGN_OR_RAISE(const std::optional<hudi::ChangeCounts> counts,
                        CountChanges(context, plan));
  if (!counts || counts->inserts + counts->updates >= check.upserted_keys()) return Status::OK();
  return adopt::AskForMergeRule(config, "a row of the input is older than a delete of its key");
}

}  // namespace

Status CheckOpenQuestions(const Context& context, const scan::Snapshot& snapshot,
                          Operation operation, bool is_partial, const SortedInput& input,
                          const WritePlan& plan) {
  if (snapshot.config.created_by_weir) return Status::OK();
  const std::string table = context.storage->Describe("");
  ARROW_RETURN_NOT_OK(
      At(table, CheckRowsAreUnambiguous(context, snapshot, operation, is_partial, input, plan)));
  // The clocks may have changed while the input was read.
  return At(table, adopt::CheckClocksHaveNotChanged(snapshot, context.clock->Now()));
}

Status CheckInputOrder(const Context& context, const hudi::TableConfig& config,
                       const SortedInput& input) {
  if (!adopt::IsMergeRuleOpen(config)) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const Lease lease, context.work->Admit(1));
  for (const auto& [destination, shard] : input.shards) {
    ARROW_RETURN_NOT_OK(
        CheckLastVersionsWin(config, *input.spine->ScanAll(shard.shard, context.sizes().chunk)));
  }
  return Status::OK();
}

}  // namespace weir::write
