#include <arrow/record_batch.h>

#include "base/text.h"
#include "hudi/keys/partition_path.h"
#include "write/routing/router.h"

namespace weir::write {
namespace {

class Relocator {
 public:
  Relocator(const Context& context, const scan::Snapshot& snapshot, const SortedInput& input,
            std::span<const scan::FileSlice> slices, MoveRule rule,
            const index::RememberedDeletes* remembered)
      : context_(context),
        snapshot_(snapshot),
        slices_(slices),
        rule_(rule),
        remembered_(remembered),
        unordered_deletes_(input.spine->Scan(UnorderedDeletesOf(0), context.sizes().chunk)),
        was_read_(slices.size()),
        kept_(MakePoolVector<spine::Placement>(context.pool())),
        left_(MakePoolVector<spine::Placement>(context.pool())) {
    out_.input = {.spine = std::make_shared<spine::Spine>(snapshot.merge_rule(), context.work),
                  .rows = input.rows,
                  .columns = input.columns,
                  .absent = input.absent};
  }

  Status Add(const Chunk& versions, const index::KeyStates& found) {
    const int64_t rows = RowCount(versions);
    const auto payload =
        versions.begin() + static_cast<int64_t>(snapshot_.merge_rule().first_payload_column());
    const auto batch =
        arrow::RecordBatch::Make(out_.input.columns, rows, Chunk(payload, versions.end()));
    ARROW_ASSIGN_OR_RAISE(const hudi::RowPartitions partitions,
                          hudi::MakePartitionPaths(snapshot_.config, *batch, context_.pool()));
    const Strings keys(*versions[hudi::kKeyColumn]);
    ARROW_ASSIGN_OR_RAISE(
        const PoolVector<index::RowHistory> histories,
        index::FindHistories(context_, versions, found, unordered_deletes_, remembered_, ""));
    auto end = found.states.begin();
    for (uint32_t row = 0; row < rows; ++row) {
      const auto begin = end;
      for (; end != found.states.end() && end->key == row; ++end) was_read_[end->slice] = true;
      const Row incoming{row,
                         keys[row],
                         partitions.paths[partitions.path_of_row[row]],
                         hudi::IsDelete(hudi::OpsOf(versions)[row]) || histories[row].is_late,
                         histories[row].follows_erase,
                         histories[row].is_late};
      if (incoming.is_late && !incoming.erases) continue;
      ARROW_RETURN_NOT_OK(Decide(incoming, {begin, end}));
    }
    Chunk deletes = versions;
    ARROW_ASSIGN_OR_RAISE(deletes[hudi::kOpColumn],
                          hudi::MakeOps(hudi::RowOp::kDelete, rows, context_.pool()));
    ARROW_RETURN_NOT_OK(out_.input.spine->Insert(versions, kept_, arrivals_++));
    ARROW_RETURN_NOT_OK(out_.input.spine->Insert(deletes, left_, arrivals_++));
    kept_.clear();
    left_.clear();
    return Status::OK();
  }

  Result<Relocation> Finish() {
    ARROW_RETURN_NOT_OK(out_.input.spine->Seal());
    for (size_t i = 0; i < slices_.size(); ++i) {
      if (was_read_[i]) out_.groups_read.insert(slices_[i].group);
    }
    return std::move(out_);
  }

 private:
  struct Row {
    uint32_t number;
    std::string_view key;
    const std::string& partition;
    bool is_delete;
    bool erases = false;   // The input has a delete of its key that always takes effect.
    bool is_late = false;  // The row is late, so only its erasing delete, if any, is left.
  };

  const std::string& PartitionOf(const index::KeyState& state) const {
    return slices_[state.slice].group.partition;
  }

  Status Decide(const Row& row, std::span<const index::KeyState> states) {
    const bool is_live = std::ranges::any_of(states, &index::KeyState::live);
    const bool is_home = std::ranges::any_of(states, [&](const index::KeyState& state) {
      return state.live && PartitionOf(state) == row.partition;
    });
    const bool follows_key = row.is_delete || (rule_ == MoveRule::kStay && is_live);
    if (rule_ == MoveRule::kRefuse && is_live && !row.is_delete) {
      return InvalidInput(
          "the key ", Quoted(row.key), " is also in the partition ",
          PartitionOf(*std::ranges::find_if(states, &index::KeyState::live)),
          ", which is not being overwritten; upsert the row instead, or delete it there");
    }
    if (rule_ == MoveRule::kRefuse) states = {};
    // A row must beat the live one or, without any, what each partition knows of its delete.
    const auto beats_row = [&](const index::KeyState& state) {
      return state.beats_incoming() && (state.live || !is_live);
    };
    const bool is_erased = row.erases && is_live;
    if (!follows_key && !is_home && !is_erased && std::ranges::any_of(states, beats_row)) {
      return Status::OK();
    }
    if (!follows_key) {
      Row arriving = row;
      // The delete that it left behind there must not stop its return.
      arriving.erases |= !is_home && std::ranges::any_of(states, [&](const index::KeyState& state) {
        return state.beats_incoming() && PartitionOf(state) == row.partition;
      });
      Place(arriving, row.partition, row.is_delete, kept_);
    }
    const std::string* previous = follows_key ? nullptr : &row.partition;
    for (const index::KeyState& state : states) {
      const std::string& partition = PartitionOf(state);
      const bool is_done = (previous != nullptr && partition == *previous) ||
                           (!follows_key && partition == row.partition);
      if (is_done || (!state.live && (!row.is_delete || row.is_late))) continue;
      Place(row, partition, row.is_delete || !follows_key,
            follows_key && !row.is_late ? kept_ : left_);
      previous = &partition;
    }
    if (!follows_key && is_live && !is_home) ++out_.moves;
    return Status::OK();
  }

  void Place(const Row& row, const std::string& partition, bool deletes,
             PoolVector<spine::Placement>& placements) {
    if (last_ == nullptr || last_->first.partition != partition) {
      auto& shards = out_.input.shards;
      last_ =
          &*shards.try_emplace({partition}, InputShard{static_cast<uint32_t>(shards.size())}).first;
    }
    InputShard& shard = last_->second;
    placements.push_back({shard.shard, row.number});
    if (row.erases) placements.push_back({UnorderedDeletesOf(shard.shard), row.number});
    shard.has_deletes |= deletes || row.erases;
    shard.has_unordered_deletes |= row.erases;
  }

  const Context& context_;
  const scan::Snapshot& snapshot_;
  std::span<const scan::FileSlice> slices_;
  MoveRule rule_;
  const index::RememberedDeletes* remembered_;
  hudi::KeyCursor unordered_deletes_;
  std::vector<bool> was_read_;
  PoolVector<spine::Placement> kept_;
  PoolVector<spine::Placement> left_;  // The deletes that moving rows leave behind.
  std::pair<const Destination, InputShard>* last_ = nullptr;
  int64_t arrivals_ = 0;
  Relocation out_;
};

}  // namespace

Result<Relocation> Relocate(const Context& context, const scan::Snapshot& snapshot,
                            const SortedInput& input, std::span<const scan::FileSlice> slices,
                            MoveRule rule, const index::RememberedDeletes* remembered) {
  const WorkSizes& sizes = context.sizes();
  ARROW_ASSIGN_OR_RAISE(
      const Lease lease,
      context.work->Admit(context.executor->threads(), index::LookupBytes(sizes, *input.spine, 0)));
  index::KeyLookup lookup(context, snapshot, slices, index::LookupChunks(sizes, *input.spine, 0),
                          lease.tasks());
  Relocator relocator(context, snapshot, input, slices, rule, remembered);
  ARROW_RETURN_NOT_OK(ForEachChunk(*input.spine->Scan(0, sizes.lookup), [&](const Chunk& versions) {
    ARROW_ASSIGN_OR_RAISE(const index::KeyStates found, lookup.Find(versions));
    return relocator.Add(versions, found);
  }));
  return relocator.Finish();
}

}  // namespace weir::write
