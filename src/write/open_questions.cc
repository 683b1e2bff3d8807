#include "write/open_questions.h"

#include "base/text.h"
#include "scan/table_listing.h"
#include "spine/whole_keys.h"
#include "write/key_lookup.h"
#include "write/router.h"
#include "write/spark_zone.h"

namespace weir {
namespace {

bool IsIndexOpen(const TableConfig& config) {
  return !config.created_by_weir && !config.properties->contains(kIndexTypeKey);
}

bool IsMergeRuleOpen(const TableConfig& config) {
  return !config.created_by_weir && !config.ordering.empty() &&
         !RecordsMergeRule(*config.properties);
}

// Only file ids show buckets.
bool MayHaveBuckets(const Snapshot& snapshot) {
  return IsIndexOpen(snapshot.config) && snapshot.timeline.Commits().empty();
}

std::string HowToNameIndex(const Snapshot& snapshot) {
  return Concat("--set ", kIndexTypeKey,
                "=SIMPLE if Spark looks for a key only in the row's own partition, as by default, ",
                MayHaveBuckets(snapshot) ? "--buckets N if it has a bucket index, " : "",
                "or --global-key if its index is global");
}

std::string HowToNameMergeRule(const TableConfig& config) {
  return Concat("--set ", kMergeModeKey,
                "=COMMIT_TIME_ORDERING if the later write wins, as by default in Hudi 0.15, or "
                "=EVENT_TIME_ORDERING if the greater ",
                config.ordering[0], " does");
}

Status AskForIndex(const Snapshot& snapshot, std::string_view reason) {
  return InvalidInput(reason, ", and the table does not record its index. Say it once, with ",
                      HowToNameIndex(snapshot));
}

Status AskForMergeRule(const TableConfig& config, std::string_view reason) {
  return InvalidInput(reason, ", and the table does not record its payload class, which decides ",
                      "between the two. Say it once, with ", HowToNameMergeRule(config));
}

Chunk WithoutPayload(const Chunk& versions, MergeRule rule) {
  return {versions.begin(), versions.begin() + static_cast<int64_t>(rule.first_payload_column())};
}

// Fails unless the last version of each key is also the one that wins by its ordering value.
Status CheckLastVersionsWin(const TableConfig& config, ChunkStream& versions) {
  const MergeRule rule(config.ordering.size());
  Chunk best;
  int64_t best_row = 0;
  bool last_has_lost = false;
  const auto best_key = [&] { return Strings(*best[kKeyColumn])[best_row]; };
  const auto end_key = [&] {
    if (!last_has_lost) return Status::OK();
    return AskForMergeRule(config, Concat("the input's last row of the key ", Quoted(best_key()),
                                          " is older than an earlier one"));
  };
  ARROW_RETURN_NOT_OK(ForEachChunk(versions, [&](const Chunk& chunk) {
    const Strings keys(*chunk[kKeyColumn]);
    for (int64_t row = 0; row < RowCount(chunk); ++row) {
      const bool repeats = !best.empty() && best_key() == keys[row];
      if (!repeats) ARROW_RETURN_NOT_OK(end_key());
      last_has_lost = repeats && !rule(chunk, row, best, best_row);
      if (last_has_lost) continue;
      if (best.empty() || best[kKeyColumn] != chunk[kKeyColumn]) best = WithoutPayload(chunk, rule);
      best_row = row;
    }
    return Status::OK();
  }));
  return end_key();
}

// Compares a write's input with the stored rows.
class Inquiry {
 public:
  Inquiry(const Context& context, const Snapshot& snapshot, Operation operation,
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
    ARROW_ASSIGN_OR_RAISE(
        const Lease lease,
        context_.work->Admit(context_.executor->threads(), RoutingBytes(sizes, new_keys_, 0)));
    ARROW_RETURN_NOT_OK(new_keys_.Seal());
    ARROW_RETURN_NOT_OK(CheckNewKeysDiffer());
    return LookElsewhere(lease.tasks());
  }

  // The keys whose last version is no delete.
  int64_t upserted_keys() const { return upserted_keys_; }

 private:
  Status ListAllSlices() {
    if (std::exchange(has_listed_all_, true)) return Status::OK();
    return ListTable(context_, snapshot_).Value(&all_);
  }

  // The slices in which the write looks for the destination's keys.
  Result<std::vector<FileSlice>> HomeOf(const Destination& destination) {
    std::vector<FileSlice> home;
    if (operation_ != Operation::kUpsert && operation_ != Operation::kDelete) return home;
    const bool is_unplaced = config_.rows_can_move() && operation_ != Operation::kDelete;
    if (is_unplaced || IsPartitionPattern(destination.partition)) {
      ARROW_RETURN_NOT_OK(ListAllSlices());
      std::ranges::copy_if(all_, std::back_inserter(home), [&](const FileSlice& slice) {
        return is_unplaced || MatchesPartitionPattern(destination.partition, slice.group.partition);
      });
    } else {
      ARROW_ASSIGN_OR_RAISE(home, ListPartition(context_, snapshot_, destination.partition));
    }
    std::erase_if(home, [&](const FileSlice& slice) {
      return destination.bucket && destination.bucket != BucketOfFileId(slice.group.file_id);
    });
    return home;
  }

  // Fails for a row that loses to a stored one, and notes the keys that are new where they go.
  Status LookAtHome(const Destination& destination, uint32_t shard) {
    const WorkSizes& sizes = context_.sizes();
    const Spine& rows = *input_.spine;
    ARROW_ASSIGN_OR_RAISE(const std::vector<FileSlice> home, HomeOf(destination));
    const bool notes_new_keys =
        MayHaveGlobalIndex(config_) && (!has_listed_all_ || home.size() < all_.size());
    if (!notes_new_keys && !IsMergeRuleOpen(config_)) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(
        const Lease lease,
        context_.work->Admit(context_.executor->threads(), RoutingBytes(sizes, rows, shard)));
    KeyLookup lookup(context_, snapshot_, home, LookupChunks(sizes, rows, shard), lease.tasks());
    return ForEachChunk(*rows.Scan(shard, sizes.lookup), [&](const Chunk& versions) {
      ARROW_ASSIGN_OR_RAISE(const KeyStates found, lookup.Find(versions));
      if (IsMergeRuleOpen(config_)) ARROW_RETURN_NOT_OK(CheckNoneLoses(versions, found));
      upserted_keys_ += std::ranges::count_if(std::span(OpsOf(versions), RowCount(versions)),
                                              [](RowOp op) { return !IsDelete(op); });
      return notes_new_keys ? NoteNewKeys(versions, found) : Status::OK();
    });
  }

  Status CheckNoneLoses(const Chunk& versions, const KeyStates& found) const {
    for (const KeyState& state : found.states) {
      if (!state.live || state.incoming_wins ||
          LacksOrdering(versions, state.key, config_.ordering.size()))
        continue;
      return AskForMergeRule(config_, Concat("the input's row of the key ",
                                             Quoted(Strings(*versions[kKeyColumn])[state.key]),
                                             " is older than the stored one"));
    }
    return Status::OK();
  }

  Status NoteNewKeys(const Chunk& versions, const KeyStates& found) {
    auto placements = MakePoolVector<Placement>(context_.pool());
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
      const Strings keys(*versions[kKeyColumn]);
      const RowOp* ops = OpsOf(versions);
      for (int64_t row = 1; row < RowCount(versions); ++row) {
        if (keys[row] != keys[row - 1] || (IsDelete(ops[row]) && IsDelete(ops[row - 1]))) continue;
        return AskForIndex(snapshot_, Concat("the input has the key ", Quoted(keys[row]),
                                             " in more than one partition"));
      }
      return Status::OK();
    });
  }

  Status LookElsewhere(int files_at_once) {
    if (operation_ == Operation::kOverwriteTable) return Status::OK();
    ARROW_RETURN_NOT_OK(ListAllSlices());
    std::erase_if(all_, [&](const FileSlice& slice) {
      return Overwrites(operation_) && input_.shards.contains({slice.group.partition});
    });
    const WorkSizes& sizes = context_.sizes();
    KeyLookup lookup(context_, snapshot_, all_, LookupChunks(sizes, new_keys_, 0), files_at_once);
    return ForEachChunk(*new_keys_.Scan(0, sizes.lookup), [&](const Chunk& versions) {
      ARROW_ASSIGN_OR_RAISE(const KeyStates found, lookup.Find(versions));
      const auto state = std::ranges::find_if(found.states, &KeyState::live);
      if (state == found.states.end()) return Status::OK();
      return AskForIndex(
          snapshot_,
          Concat("the key ", Quoted(Strings(*versions[kKeyColumn])[state->key]),
                 " is stored in the partition ", Quoted(all_[state->slice].group.partition),
                 ", but the input has it in another"));
    });
  }

  const Context& context_;
  const Snapshot& snapshot_;
  const TableConfig& config_;
  Operation operation_;
  const SortedInput& input_;
  bool has_listed_all_ = false;
  std::vector<FileSlice> all_;
  Spine new_keys_;  // As versions without a payload.
  int64_t arrivals_ = 0;
  int64_t upserted_keys_ = 0;
};

Status CheckRowsAreUnambiguous(const Context& context, const Snapshot& snapshot,
                               Operation operation, bool is_partial, const SortedInput& input,
                               const WritePlan& plan) {
  const TableConfig& config = snapshot.config;
  if (MayHaveBuckets(snapshot) && !plan.tasks.empty()) {
    return AskForIndex(snapshot,
                       "Spark fails on files that lack its buckets, no file shows yet whether it "
                       "has any");
  }
  if (!MayHaveGlobalIndex(config) && !IsMergeRuleOpen(config)) return Status::OK();
  ARROW_RETURN_NOT_OK(CheckInputOrder(context, config, input));
  Inquiry inquiry(context, snapshot, operation, input);
  ARROW_RETURN_NOT_OK(inquiry.Run());
  if (!IsMergeRuleOpen(config) || is_partial) return Status::OK();
  // No row loses to a live one, so one that the plan leaves out has lost to a delete.
  ARROW_ASSIGN_OR_RAISE(const std::optional<ChangeCounts> counts, CountChanges(context, plan));
  if (!counts || counts->inserts + counts->updates >= inquiry.upserted_keys()) return Status::OK();
  return AskForMergeRule(config, "a row of the input is older than a delete of its key");
}

}  // namespace

bool MayHaveGlobalIndex(const TableConfig& config) {
  return IsIndexOpen(config) && !config.partition.empty();
}

std::string HowToSettleAll(const Snapshot& snapshot) {
  const TableConfig& config = snapshot.config;
  std::vector<std::string> flags;
  if (MayHaveGlobalIndex(config) || MayHaveBuckets(snapshot))
    flags.push_back(HowToNameIndex(snapshot));
  if (IsMergeRuleOpen(config)) flags.push_back(HowToNameMergeRule(config));
  if (IsZoneOpen(config)) flags.push_back(HowToNameZone());
  return Join(flags, "; ");
}

Status CheckOpenQuestions(const Context& context, const Snapshot& snapshot, Operation operation,
                          bool is_partial, const SortedInput& input, const WritePlan& plan) {
  if (snapshot.config.created_by_weir) return Status::OK();
  const std::string table = context.storage->Describe("");
  ARROW_RETURN_NOT_OK(
      At(table, CheckRowsAreUnambiguous(context, snapshot, operation, is_partial, input, plan)));
  // The clocks may have changed while the input was read.
  return At(table, CheckClocksHaveNotChanged(snapshot, context.clock->Now()));
}

Status CheckInputOrder(const Context& context, const TableConfig& config,
                       const SortedInput& input) {
  if (!IsMergeRuleOpen(config)) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const Lease lease, context.work->Admit(1));
  for (const auto& [destination, shard] : input.shards) {
    ARROW_RETURN_NOT_OK(
        CheckLastVersionsWin(config, *input.spine->ScanAll(shard.shard, context.sizes().chunk)));
  }
  return Status::OK();
}

}  // namespace weir
