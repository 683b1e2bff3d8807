#include "write/router.h"

#include "spine/gather.h"
#include "write/intake.h"
#include "write/key_cursor.h"
#include "write/key_lookup.h"
#include "write/row_history.h"

namespace weir {
namespace {

class ChunkRouter {
 public:
  ChunkRouter(const Context& context, const Snapshot& snapshot, std::span<const FileSlice> slices,
              const Chunk& incoming, const RoutingRules& rules, RoutedChanges& out)
      : context_(context),
        snapshot_(snapshot),
        slices_(slices),
        incoming_(incoming),
        rules_(rules),
        out_(out),
        placements_(PoolAllocator<Placement>(context.pool())),
        ordering_picks_(context.pool()) {}

  Status Route(const KeyStates& found, KeyCursor& unordered_deletes, int64_t arrival) {
    Chunk routed = incoming_;
    const int64_t rows = RowCount(incoming_);
    ARROW_ASSIGN_OR_RAISE(routed[kOpColumn], MakeOps(RowOp::kUpsert, rows, context_.pool()));
    auto* ops = routed[kOpColumn]->GetMutableValues<RowOp>(1);
    ARROW_ASSIGN_OR_RAISE(const PoolVector<RowHistory> histories,
                          FindHistories(context_, incoming_, found, unordered_deletes,
                                        rules_.remembered, rules_.partition));
    for (const KeyState& state : found.states) out_.slices[state.slice].knows_keys = true;
    auto end = found.states.begin();
    for (uint32_t row = 0; row < rows; ++row) {
      const auto begin = end;
      while (end != found.states.end() && end->key == row) ++end;
      const std::span<const KeyState> states(begin, end);
      const auto [follows_erase, is_late] = histories[row];
      const auto stays = [&](const KeyState& state) {
        return state.live && (!state.incoming_wins || IsUnordered(row) || is_late);
      };
      if (follows_erase && std::ranges::any_of(states, stays)) {
        ops[row] = Overrule(row, states, found, is_late || IsDelete(OpsOf(incoming_)[row]));
        continue;
      }
      if (!is_late)
        ops[row] = Decide(row, states, follows_erase && snapshot_.config.rows_can_move());
      ordering_picks_.Add(0, row);
    }
    ARROW_RETURN_NOT_OK(ReplaceOrdering(found, routed));
    for (const Placement& placement : placements_) {
      if (!IsDelete(ops[placement.row])) continue;
      out_.slices[placement.shard].has_deletes = true;
      // It may be what a row leaves behind as it moves.
      out_.slices[placement.shard].erases |= snapshot_.config.rows_can_move() && IsOrdered();
    }
    return out_.spine->Insert(routed, placements_, arrival);
  }

 private:
  bool IsOrdered() const { return !snapshot_.config.ordering.empty(); }
  bool IsUnordered(uint32_t row) const {
    return LacksOrdering(incoming_, row, snapshot_.config.ordering.size());
  }

  // Places the row in none, one or several shards. One that `returns` is moving in, and no delete
  // that is stored here stops it.
  RowOp Decide(uint32_t row, std::span<const KeyState> states, bool returns) {
    const bool is_delete = IsDelete(OpsOf(incoming_)[row]);
    // A partial update without an ordering value keeps that of the stored row.
    const bool is_timeless = !is_delete && IsUnordered(row);
    // A key is live in several groups only after an append has repeated it.
    if (std::ranges::any_of(states, &KeyState::live)) {
      for (const KeyState& state : states) {
        if (state.live && (state.incoming_wins || is_timeless))
          placements_.push_back({state.slice, row});
      }
      return is_delete ? RowOp::kDelete : RowOp::kUpdate;
    }
    const KeyState* home = HomeOfDeadKey(states);
    const auto new_keys = static_cast<uint32_t>(snapshot_.config.buckets ? 0 : slices_.size());
    const uint32_t shard = home != nullptr ? home->slice : new_keys;
    if (is_delete) {
      // Deleting what is not there matters only for the ordering value that it leaves in a log.
      if (snapshot_.config.merge_on_read() && IsOrdered() && !IsUnordered(row) &&
          shard < slices_.size() && std::ranges::all_of(states, &KeyState::incoming_wins)) {
        placements_.push_back({shard, row});
      }
      return RowOp::kTombstone;
    }
    if (!is_timeless && rules_.may_insert &&
        (returns || std::ranges::none_of(states, &KeyState::beats_incoming))) {
      placements_.push_back({shard, row});
      if (home != nullptr && !home->incoming_wins) out_.slices[shard].needs_rewrite = true;
    }
    return RowOp::kInsert;
  }

  // Hudi's indexes look only at base files. So a deleted key goes back to the group whose base file
  // has it, unless a compaction is about to take it out of there.
  const KeyState* HomeOfDeadKey(std::span<const KeyState> states) const {
    for (const KeyState& state : states) {
      if (snapshot_.config.buckets || (state.in_base && !slices_[state.slice].compaction_pending))
        return &state;
    }
    return nullptr;
  }

  // For a live key that the input deletes without an ordering value. The row, which is that delete
  // or an older row after it, takes the stored row's ordering value and so wins. Hudi's
  // unconditional delete would do, but 1.0.2 cannot read a log in which such a key comes back.
  RowOp Overrule(uint32_t row, std::span<const KeyState> states, const KeyStates& found,
                 bool deletes) {
    const MergeRule rule = snapshot_.merge_rule();
    const KeyState* top = &*std::ranges::find_if(states, &KeyState::live);
    for (const KeyState& state : states) {
      if (!state.live) continue;
      placements_.push_back({state.slice, row});
      // In a log, a row would be judged by the ordering value among its own columns.
      (deletes ? out_.slices[state.slice].erases : out_.slices[state.slice].needs_rewrite) = true;
      if (rule(found.versions[state.top_chunk], state.top_row, found.versions[top->top_chunk],
               top->top_row)) {
        top = &state;
      }
    }
    ordering_picks_.Add(1 + top->top_chunk, top->top_row);
    borrows_ordering_ = true;
    return deletes ? RowOp::kDelete : RowOp::kUpdate;
  }

  Status ReplaceOrdering(const KeyStates& found, Chunk& routed) const {
    if (!borrows_ordering_) return Status::OK();
    const size_t end = snapshot_.merge_rule().first_payload_column();
    for (size_t column = kFirstOrderingColumn; column < end; ++column) {
      std::vector<const arrow::ArrayData*> sources = {incoming_[column].get()};
      for (const Chunk& stored : found.versions) sources.push_back(stored[column].get());
      ARROW_ASSIGN_OR_RAISE(routed[column],
                            GatherColumn(sources, ordering_picks_, context_.pool()));
    }
    return Status::OK();
  }

  const Context& context_;
  const Snapshot& snapshot_;
  std::span<const FileSlice> slices_;
  const Chunk& incoming_;
  const RoutingRules& rules_;
  RoutedChanges& out_;
  PoolVector<Placement> placements_;
  Picks ordering_picks_;
  bool borrows_ordering_ = false;
};

// As a scan counts them.
int64_t ScannedBytes(const Spine& spine, uint32_t shard) {
  return spine.CountBytes(shard) + (spine.CountRows(shard) * kRowOverheadBytes);
}

}  // namespace

Result<RoutedChanges> RouteChanges(const Context& context, const Snapshot& snapshot,
                                   std::span<const FileSlice> slices, const Spine& changes,
                                   uint32_t shard, const RoutingRules& rules) {
  RoutedChanges routed{std::make_shared<Spine>(/*supersedes=*/nullptr, context.work),
                       std::vector<RoutedChanges::OfSlice>(slices.size())};
  const WorkSizes& sizes = context.sizes();
  KeyCursor unordered_deletes(changes.Scan(UnorderedDeletesOf(shard), sizes.chunk));
  KeyLookup lookup(context, snapshot, slices, LookupChunks(sizes, changes, shard),
                   rules.files_at_once);
  int64_t arrival = 0;
  ARROW_RETURN_NOT_OK(ForEachChunk(*changes.Scan(shard, sizes.lookup), [&](const Chunk& chunk) {
    ARROW_ASSIGN_OR_RAISE(const KeyStates found, lookup.Find(chunk));
    return ChunkRouter(context, snapshot, slices, chunk, rules, routed)
        .Route(found, unordered_deletes, arrival++);
  }));
  ARROW_RETURN_NOT_OK(routed.spine->Seal());
  return routed;
}

int64_t LookupChunks(const WorkSizes& sizes, const Spine& changes, uint32_t shard) {
  return (ScannedBytes(changes, shard) / sizes.lookup) + 1;
}

int64_t RoutingBytes(const WorkSizes& sizes, const Spine& changes, uint32_t shard) {
  // A chunk, its routed copy, and what the lookup keeps for each of its keys.
  const int64_t all = ScannedBytes(changes, shard);
  const int64_t chunk = std::max(std::min(all, sizes.lookup), 2 * changes.LargestRowBytes(shard));
  return (sizes.task / 2) + (3 * chunk);
}

}  // namespace weir
