#include "base/text.h"
#include "index/key_lookup.h"
#include "write/edit/row_edits.h"
#include "write/routing/router.h"

namespace weir::write {
namespace {

using hudi::RowOp;

std::string DescribeKey(std::string_view key, const std::string& partition) {
  return Concat("the key ", Quoted(key), partition.empty() ? "" : " in " + partition);
}

// Refuses a key with too many edits as they stream past, before all of them are held at once.
class EditCounter {
 public:
  EditCounter(const std::string& partition, Edits kind) : partition_(partition), kind_(kind) {}

  Result<Chunk> operator()(Chunk edits) {
    const Strings keys(*edits[hudi::kKeyColumn]);
    const RowOp* ops = hudi::OpsOf(edits);
    for (int64_t row = 0; row < RowCount(edits); ++row) {
      if (keys[row] != (row > 0 ? keys[row - 1] : last_key_)) {
        inserts_ = removals_ = 0;
        if (!sequences_.empty()) sequences_.clear();
      }
      if (ops[row] == RowOp::kInsert) {
        if (++inserts_ == 1) continue;
        return InvalidInput("two new rows have ", DescribeKey(keys[row], partition_),
                            ", and the table can hold only one; leave one out");
      }
      if (kind_ == Edits::kByKey) {
        if (++removals_ > 1) return MetCopies();
      } else if (!sequences_.emplace(Strings(*edits.back())[row]).second) {
        return InvalidInput("the row with ", DescribeKey(keys[row], partition_),
                            " is matched by more than one source row, so it would be changed "
                            "twice; keep one source row for it");
      }
    }
    last_key_ = keys[RowCount(edits) - 1];
    return edits;
  }

 private:
  const std::string& partition_;
  Edits kind_;
  std::string last_key_;
  int inserts_ = 0;
  int removals_ = 0;
  std::set<std::string> sequences_;
};

// The edits of one key, which are consecutive rows.
struct KeyEdits {
  uint32_t begin = 0;
  uint32_t end = 0;
  uint32_t outcome = 0;  // A row that the key gets if there is one, or else a delete.
  uint32_t removals = 0;
  bool inserts = false;
};

// Routes a chunk that has all edits of its keys.
class EditRouter {
 public:
  EditRouter(const Context& context, const scan::Snapshot& snapshot,
             std::span<const scan::FileSlice> slices, const RoutingRules& rules, Edits kind,
             RoutedChanges& out)
      : context_(context),
        snapshot_(snapshot),
        slices_(slices),
        partition_(rules.partition),
        is_undo_(rules.is_undo),
        kind_(kind),
        out_(out),
        placements_(PoolAllocator<spine::Placement>(context.pool())),
        ordering_picks_(context.pool()) {}

  Status Route(const Chunk& edits, index::KeyLookup& lookup, spine::BatchedInserts& copies,
               int64_t arrival) {
    const PoolVector<KeyEdits> keys = GroupByKey(edits);
    const auto payload = static_cast<int64_t>(snapshot_.merge_rule().first_payload_column());
    const Chunk bare(edits.begin(), edits.begin() + payload);
    Picks outcomes(context_.pool());
    for (const KeyEdits& key : keys) outcomes.Add(0, key.outcome);
    ARROW_ASSIGN_OR_RAISE(const Chunk asked,
                          Gather(std::array{&bare}, outcomes, *context_.executor, context_.pool()));
    ARROW_ASSIGN_OR_RAISE(const index::KeyStates found, lookup.Find(asked));

    routed_ = {edits.begin(), edits.end() - (kind_ == Edits::kByCopy ? 1 : 0)};
    ARROW_ASSIGN_OR_RAISE(routed_[hudi::kOpColumn],
                          hudi::MakeOps(RowOp::kDelete, RowCount(edits), context_.pool()));
    auto end = found.states.begin();
    for (uint32_t number = 0; number < keys.size(); ++number) {
      const auto begin = end;
      for (; end != found.states.end() && end->key == number; ++end)
        out_.slices[end->slice].knows_keys = true;
      ARROW_RETURN_NOT_OK(RouteKey(edits, keys[number], {begin, end}, copies));
    }
    if (borrows_) {
      ARROW_RETURN_NOT_OK(
          found.LendOrdering(snapshot_.merge_rule(), ordering_picks_, routed_, context_.pool()));
    }
    return out_.spine->Insert(routed_, placements_, arrival);
  }

 private:
  PoolVector<KeyEdits> GroupByKey(const Chunk& edits) const {
    const Strings texts(*edits[hudi::kKeyColumn]);
    const RowOp* ops = hudi::OpsOf(edits);
    auto keys = MakePoolVector<KeyEdits>(context_.pool());
    keys.reserve(RowCount(edits));
    for (uint32_t row = 0; row < RowCount(edits); ++row) {
      if (row == 0 || texts[row] != texts[row - 1]) keys.push_back({row, row, row});
      KeyEdits& key = keys.back();
      ++key.end;
      if (ops[row] != RowOp::kDelete) key.outcome = row;
      if (ops[row] == RowOp::kInsert) {
        key.inserts = true;
      } else {
        ++key.removals;
      }
    }
    return keys;
  }

  void Place(uint32_t row, uint32_t shard, RowOp op) {
    routed_[hudi::kOpColumn]->GetMutableValues<RowOp>(1)[row] = op;
    placements_.push_back({shard, row});
  }

  Status RouteKey(const Chunk& edits, const KeyEdits& key, std::span<const index::KeyState> states,
                  spine::BatchedInserts& copies) {
    const std::string_view text = Strings(*edits[hudi::kKeyColumn])[key.begin];
    const auto live = std::ranges::find_if(states, &index::KeyState::live);
    const bool deletes = hudi::OpsOf(edits)[key.outcome] == RowOp::kDelete;
    if (live == states.end() && key.removals > 0) {
      return Corrupt("a row has ", DescribeKey(text, partition_),
                     " in its meta columns, but is stored elsewhere; ", CallTo("check"),
                     " lists such faults");
    }
    const bool is_updated =
        std::ranges::count(std::span(hudi::OpsOf(edits) + key.begin, key.end - key.begin),
                           RowOp::kUpdate) > 0;
    if (key.inserts && live != states.end() && (key.removals == 0 || is_updated))
      return KeyIsTaken(text, partition_);

    const bool has_copies = live != states.end() &&
                            (live->has_copies || std::any_of(live + 1, states.end(),
                                                             std::mem_fn(&index::KeyState::live)));
    if (has_copies || key.removals > 1) {
      ordering_picks_.Add(0, key.begin, key.end - key.begin);
      return kind_ == Edits::kByCopy ? RouteCopies(edits, key, states, copies) : MetCopies();
    }
    // A row that would lose by its own ordering value takes the stored one for the merge. In a log
    // it would be judged by its columns, so the file is rewritten.
    const bool borrows = live != states.end() && !snapshot_.config.ordering.empty() &&
                         (deletes || !live->incoming_wins);
    for (uint32_t row = key.begin; row < key.end; ++row) {
      borrows ? ordering_picks_.Add(1 + live->top_chunk, live->top_row)
              : ordering_picks_.Add(0, row);
    }
    borrows_ |= borrows;
    if (live != states.end()) {
      RoutedChanges::OfSlice& slice = out_.slices[live->slice];
      slice.has_deletes |= deletes;
      slice.erases |= deletes && borrows;
      const bool may_lose_in_log =
          snapshot_.config.precombines_logs && !slices_[live->slice].logs.empty();
      slice.needs_rewrite |= deletes ? borrows && is_undo_ : borrows || may_lose_in_log;
      Place(key.outcome, live->slice, deletes ? RowOp::kDelete : RowOp::kUpdate);
    } else if (const index::KeyState* home = HomeOfDeadKey(snapshot_.config, slices_, states)) {
      out_.slices[home->slice].needs_rewrite |= !home->incoming_wins;
      Place(key.outcome, home->slice, RowOp::kInsert);
    } else {
      Place(key.outcome, snapshot_.config.buckets ? 0 : slices_.size(), RowOp::kInsert);
    }
    return Status::OK();
  }

  // Every group that has the key learns which copies leave, and the first gets the new rows.
  Status RouteCopies(const Chunk& edits, const KeyEdits& key,
                     std::span<const index::KeyState> states, spine::BatchedInserts& copies) {
    for (bool is_first = true; const index::KeyState& state : states) {
      if (!state.live) continue;
      out_.slices[state.slice].needs_rewrite = true;
      Picks all(context_.pool());
      all.Add(0, key.begin, key.end - key.begin);
      ARROW_RETURN_NOT_OK(
          copies.Add(state.slice, {edits[hudi::kKeyColumn], edits.back()}, std::move(all)));
      for (uint32_t row = key.begin; is_first && row < key.end; ++row) {
        if (hudi::OpsOf(edits)[row] != RowOp::kDelete) Place(row, state.slice, RowOp::kUpdate);
      }
      is_first = false;
    }
    return Status::OK();
  }

  const Context& context_;
  const scan::Snapshot& snapshot_;
  std::span<const scan::FileSlice> slices_;
  const std::string& partition_;
  bool is_undo_;
  Edits kind_;
  RoutedChanges& out_;
  Chunk routed_;
  PoolVector<spine::Placement> placements_;
  Picks ordering_picks_;
  bool borrows_ = false;
};

}  // namespace

Status KeyIsTaken(std::string_view key, const std::string& partition) {
  return InvalidInput("the table already has a row with ", DescribeKey(key, partition),
                      ", and can hold only one; update that row, or delete it too");
}

Result<RoutedChanges> RouteEdits(const Context& context, const scan::Snapshot& snapshot,
                                 std::span<const scan::FileSlice> slices,
                                 const spine::RowSet& edits, Edits kind,
                                 const RoutingRules& rules) {
  RoutedChanges routed{std::make_shared<spine::Spine>(/*supersedes=*/nullptr, context.work),
                       std::vector<RoutedChanges::OfSlice>(slices.size())};
  const WorkSizes& sizes = context.sizes();
  index::KeyLookup lookup(context, snapshot, slices,
                          index::LookupChunks(sizes, *edits.spine, edits.shard),
                          rules.files_at_once);
  // Two chunks are held while the edits of a key are brought together.
  const auto chunks =
      KeepKeysWhole(MapChunks(edits.spine->ScanAll(edits.shard, sizes.lookup / 2),
                              [counter = std::make_shared<EditCounter>(rules.partition, kind)](
                                  Chunk chunk) { return (*counter)(std::move(chunk)); }),
                    *context.executor, context.pool());
  spine::BatchedInserts copies(/*supersedes=*/nullptr, context.work);
  int64_t arrival = 0;
  ARROW_RETURN_NOT_OK(ForEachChunk(*chunks, [&](const Chunk& chunk) {
    return EditRouter(context, snapshot, slices, rules, kind, routed)
        .Route(chunk, lookup, copies, arrival++);
  }));
  ARROW_RETURN_NOT_OK(routed.spine->Seal());
  ARROW_ASSIGN_OR_RAISE(routed.leaving_copies, copies.Finish());
  return routed;
}

}  // namespace weir::write
