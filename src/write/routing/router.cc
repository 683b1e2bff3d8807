#include "write/routing/router.h"

#include "columns/gather.h"
#include "hudi/key_cursor.h"
#include "write/intake/intake.h"

namespace weir::write {
namespace {

class ChunkRouter {
 public:
  ChunkRouter(const Context& context, const scan::Snapshot& snapshot,
              std::span<const scan::FileSlice> slices, const Chunk& incoming,
              const RoutingRules& rules, RoutedChanges& out)
      : context_(context),
        snapshot_(snapshot),
        slices_(slices),
        incoming_(incoming),
        rules_(rules),
        out_(out),
        placements_(PoolAllocator<spine::Placement>(context.pool())),
        ordering_picks_(context.pool()) {}

  Status Route(const index::KeyStates& found, hudi::KeyCursor& unordered_deletes, int64_t arrival) {
    Chunk routed = incoming_;
    const int64_t rows = RowCount(incoming_);
    ARROW_ASSIGN_OR_RAISE(routed[hudi::kOpColumn],
                          hudi::MakeOps(hudi::RowOp::kUpsert, rows, context_.pool()));
    auto* ops = routed[hudi::kOpColumn]->GetMutableValues<hudi::RowOp>(1);
    ARROW_ASSIGN_OR_RAISE(const PoolVector<index::RowHistory> histories,
                          index::FindHistories(context_, incoming_, found, unordered_deletes,
                                               rules_.remembered, rules_.partition));
    for (const index::KeyState& state : found.states) out_.slices[state.slice].knows_keys = true;
    auto end = found.states.begin();
    for (uint32_t row = 0; row < rows; ++row) {
      const auto begin = end;
      while (end != found.states.end() && end->key == row) ++end;
      const std::span<const index::KeyState> states(begin, end);
      const auto [follows_erase, is_late] = histories[row];
      const auto stays = [&](const index::KeyState& state) {
        return state.live && (!state.incoming_wins || IsUnordered(row) || is_late);
      };
      if (follows_erase && std::ranges::any_of(states, stays)) {
        ops[row] =
            Overrule(row, states, found, is_late || hudi::IsDelete(hudi::OpsOf(incoming_)[row]));
        continue;
      }
      if (!is_late)
        ops[row] = Decide(row, states, follows_erase && snapshot_.config.rows_can_move());
      ordering_picks_.Add(0, row);
    }
    if (borrows_ordering_) {
      ARROW_RETURN_NOT_OK(
          found.LendOrdering(snapshot_.merge_rule(), ordering_picks_, routed, context_.pool()));
    }
    for (const spine::Placement& placement : placements_) {
      if (!hudi::IsDelete(ops[placement.row])) continue;
      out_.slices[placement.shard].has_deletes = true;
      // The delete may be what a row leaves behind as it moves.
      out_.slices[placement.shard].erases |= snapshot_.config.rows_can_move() && IsOrdered();
    }
    return out_.spine->Insert(routed, placements_, arrival);
  }

 private:
  bool IsOrdered() const { return !snapshot_.config.ordering.empty(); }
  bool IsUnordered(uint32_t row) const {
    return hudi::LacksOrdering(incoming_, row, snapshot_.config.ordering.size());
  }

  // Places the row in none, one or several shards. One that `returns` is moving in, and no delete
  // that is stored here stops it.
  hudi::RowOp Decide(uint32_t row, std::span<const index::KeyState> states, bool returns) {
    const bool is_delete = hudi::IsDelete(hudi::OpsOf(incoming_)[row]);
    // A partial update without an ordering value keeps that of the stored row.
    const bool is_timeless = !is_delete && IsUnordered(row);
    // A key is live in several groups only after an append has repeated it.
    if (std::ranges::any_of(states, &index::KeyState::live)) {
      for (const index::KeyState& state : states) {
        if (state.live && (state.incoming_wins || is_timeless))
          placements_.push_back({state.slice, row});
      }
      return is_delete ? hudi::RowOp::kDelete : hudi::RowOp::kUpdate;
    }
    const index::KeyState* home = HomeOfDeadKey(snapshot_.config, slices_, states);
    const auto new_keys = static_cast<uint32_t>(snapshot_.config.buckets ? 0 : slices_.size());
    const uint32_t shard = home != nullptr ? home->slice : new_keys;
    if (is_delete) {
      // Deleting what is not there matters only for the ordering value that it leaves in a log.
      if (snapshot_.config.merge_on_read() && IsOrdered() && !IsUnordered(row) &&
          shard < slices_.size() && std::ranges::all_of(states, &index::KeyState::incoming_wins)) {
        placements_.push_back({shard, row});
      }
      return hudi::RowOp::kTombstone;
    }
    if (!is_timeless && rules_.may_insert &&
        (returns || std::ranges::none_of(states, &index::KeyState::beats_incoming))) {
      placements_.push_back({shard, row});
      if (home != nullptr && !home->incoming_wins) out_.slices[shard].needs_rewrite = true;
    }
    return hudi::RowOp::kInsert;
  }

  // For a live key that the input deletes without an ordering value. The row, which is that delete
  // or an older row after it, takes the stored row's ordering value and so wins. Hudi's
  // unconditional delete would do, but 1.0.2 cannot read a log in which such a key comes back.
  hudi::RowOp Overrule(uint32_t row, std::span<const index::KeyState> states,
                       const index::KeyStates& found, bool deletes) {
    const hudi::MergeRule rule = snapshot_.merge_rule();
    const index::KeyState* top = &*std::ranges::find_if(states, &index::KeyState::live);
    for (const index::KeyState& state : states) {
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
    return deletes ? hudi::RowOp::kDelete : hudi::RowOp::kUpdate;
  }

  const Context& context_;
  const scan::Snapshot& snapshot_;
  std::span<const scan::FileSlice> slices_;
  const Chunk& incoming_;
  const RoutingRules& rules_;
  RoutedChanges& out_;
  PoolVector<spine::Placement> placements_;
  Picks ordering_picks_;
  bool borrows_ordering_ = false;
};

}  // namespace

const index::KeyState* HomeOfDeadKey(const hudi::TableConfig& config,
                                     std::span<const scan::FileSlice> slices,
                                     std::span<const index::KeyState> states) {
  for (const index::KeyState& state : states) {
    if (config.buckets || (state.in_base && !slices[state.slice].compaction_pending)) return &state;
  }
  return nullptr;
}

Result<RoutedChanges> RouteChanges(const Context& context, const scan::Snapshot& snapshot,
                                   std::span<const scan::FileSlice> slices,
                                   const spine::Spine& changes, uint32_t shard,
                                   const RoutingRules& rules) {
  RoutedChanges routed{std::make_shared<spine::Spine>(/*supersedes=*/nullptr, context.work),
                       std::vector<RoutedChanges::OfSlice>(slices.size())};
  const WorkSizes& sizes = context.sizes();
  hudi::KeyCursor unordered_deletes(changes.Scan(UnorderedDeletesOf(shard), sizes.chunk));
  index::KeyLookup lookup(context, snapshot, slices, index::LookupChunks(sizes, changes, shard),
                          rules.files_at_once);
  int64_t arrival = 0;
  ARROW_RETURN_NOT_OK(ForEachChunk(*changes.Scan(shard, sizes.lookup), [&](const Chunk& chunk) {
    ARROW_ASSIGN_OR_RAISE(const index::KeyStates found, lookup.Find(chunk));
    return ChunkRouter(context, snapshot, slices, chunk, rules, routed)
        .Route(found, unordered_deletes, arrival++);
  }));
  ARROW_RETURN_NOT_OK(routed.spine->Seal());
  return routed;
}

}  // namespace weir::write
