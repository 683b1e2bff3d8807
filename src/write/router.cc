#include "write/router.h"

#include "spine/gather.h"
#include "write/intake.h"
#include "write/key_cursor.h"
#include "write/key_lookup.h"

namespace weir {
namespace {

class ChunkRouter {
 public:
  ChunkRouter(const Context& context, const Snapshot& snapshot, std::span<const FileSlice> slices,
              const Chunk& incoming, bool may_insert)
      : context_(context),
        snapshot_(snapshot),
        slices_(slices),
        incoming_(incoming),
        may_insert_(may_insert),
        placements_(PoolAllocator<Placement>(context.pool())),
        ordering_picks_(context.pool()) {}

  Status Route(const KeyStates& found, KeyCursor& unordered_deletes, RoutedChanges& out,
               int64_t arrival) {
    Chunk routed = incoming_;
    const int64_t rows = RowCount(incoming_);
    ARROW_ASSIGN_OR_RAISE(routed[kOpColumn], MakeOps(RowOp::kUpsert, rows, context_.pool()));
    auto* ops = routed[kOpColumn]->GetMutableValues<RowOp>(1);
    const Strings keys(*incoming_[kKeyColumn]);
    for (const KeyState& state : found.states) out.knows_keys[state.slice] = true;
    auto end = found.states.begin();
    for (uint32_t row = 0; row < rows; ++row) {
      const auto begin = end;
      while (end != found.states.end() && end->key == row) ++end;
      const std::span<const KeyState> states(begin, end);
      ARROW_ASSIGN_OR_RAISE(const bool is_erased, unordered_deletes.Has(keys[row]));
      const auto stays = [&](const KeyState& state) {
        return state.live && (!state.incoming_wins || IsUnordered(row));
      };
      if (is_erased && std::ranges::any_of(states, stays)) {
        ops[row] = Overrule(row, states, found);
      } else {
        ops[row] = Decide(row, states, is_erased && snapshot_.config.rows_can_move());
        ordering_picks_.Add(0, row);
      }
    }
    ARROW_RETURN_NOT_OK(ReplaceOrdering(found, routed));
    for (const Placement& placement : placements_) {
      if (IsDelete(ops[placement.row])) out.has_deletes[placement.shard] = true;
    }
    return out.spine->Insert(routed, placements_, arrival);
  }

 private:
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
    // Deleting what is not there matters only for the ordering value that it leaves in a log.
    const TableConfig& config = snapshot_.config;
    const bool is_idle =
        is_delete ? !config.merge_on_read() || config.ordering.empty() || IsUnordered(row)
                  : is_timeless || !may_insert_;
    const bool wins = std::ranges::all_of(states, &KeyState::incoming_wins);
    if (!is_idle && (wins || returns)) {
      const std::optional<uint32_t> home = wins ? HomeOfDeadKey(states) : std::nullopt;
      const auto new_keys = static_cast<uint32_t>(slices_.size());
      if (home || !is_delete) placements_.push_back({home.value_or(new_keys), row});
    }
    return is_delete ? RowOp::kTombstone : RowOp::kInsert;
  }

  // Hudi's indexes look only at base files. So a deleted key goes back to the group whose base file
  // has it, unless a compaction is about to take it out of there.
  std::optional<uint32_t> HomeOfDeadKey(std::span<const KeyState> states) const {
    if (snapshot_.config.buckets) return 0;
    for (const KeyState& state : states) {
      if (state.in_base && !slices_[state.slice].compaction_pending) return state.slice;
    }
    return std::nullopt;
  }

  // For a live key that the input deletes without an ordering value. The row, which is that delete
  // or an older row after it, takes the stored row's ordering value and so wins. Hudi's
  // unconditional delete would do, but 1.0.2 cannot read a log in which such a key comes back.
  RowOp Overrule(uint32_t row, std::span<const KeyState> states, const KeyStates& found) {
    const MergeRule rule = snapshot_.merge_rule();
    const KeyState* top = &*std::ranges::find_if(states, &KeyState::live);
    for (const KeyState& state : states) {
      if (!state.live) continue;
      placements_.push_back({state.slice, row});
      if (rule(found.versions[state.top_chunk], state.top_row, found.versions[top->top_chunk],
               top->top_row)) {
        top = &state;
      }
    }
    ordering_picks_.Add(1 + top->top_chunk, top->top_row);
    borrows_ordering_ = true;
    // As if they were two writes: an older row loses to a delete in a log, but a rewrite inserts
    // it.
    const bool deletes = IsDelete(OpsOf(incoming_)[row]) || snapshot_.config.merge_on_read();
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
  bool may_insert_;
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
                                   uint32_t shard, int files_at_once, bool may_insert) {
  RoutedChanges routed{.spine = std::make_shared<Spine>(/*supersedes=*/nullptr, context.work),
                       .has_deletes = std::vector<bool>(slices.size()),
                       .knows_keys = std::vector<bool>(slices.size())};
  const WorkSizes& sizes = context.sizes();
  KeyCursor unordered_deletes(changes.Scan(UnorderedDeletesOf(shard), sizes.chunk));
  KeyLookup lookup(context, snapshot, slices, LookupChunks(sizes, changes, shard), files_at_once);
  int64_t arrival = 0;
  ARROW_RETURN_NOT_OK(ForEachChunk(*changes.Scan(shard, sizes.lookup), [&](const Chunk& chunk) {
    ARROW_ASSIGN_OR_RAISE(const KeyStates found, lookup.Find(chunk));
    return ChunkRouter(context, snapshot, slices, chunk, may_insert)
        .Route(found, unordered_deletes, routed, arrival++);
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
