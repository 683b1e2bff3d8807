#include "write/routing/stored_keys.h"

#include "base/mutex.h"
#include "base/text.h"
#include "scan/slice/log_merge.h"
#include "scan/slice/slice_reader.h"
#include "scan/table_listing.h"
#include "spine/batched_inserts.h"
#include "write/routing/aligned_chunks.h"

namespace weir::write {
namespace {

Status CopyLiveRows(const Context& context, ChunkStream& stored, const spine::RowSet& keys,
                    uint32_t shard, spine::BatchedInserts& out) {
  const auto wanted = keys.Scan(context.sizes().chunk);
  AlignedChunks aligned(stored, *wanted);
  return ForEachChunk(aligned, [&](const Chunk& versions) {
    const Strings stored_keys(*versions[hudi::kKeyColumn]);
    Picks picks(context.pool());
    for (int64_t row = 0; row < RowCount(versions); ++row) {
      if (!hudi::IsDelete(hudi::OpsOf(versions)[row]) && aligned.Find(stored_keys[row]))
        picks.Add(0, row);
    }
    return out.Add(shard, versions, std::move(picks));
  });
}

}  // namespace

Result<std::vector<ShardSearch>> ListSearches(const Context& context,
                                              const scan::Snapshot& snapshot,
                                              const SortedInput& input, bool searches_all,
                                              const sql::Predicate& filter) {
  Mutex mutex;  // Guards `searches`.
  std::vector<ShardSearch> searches;
  if (input.shards.empty() || snapshot.timeline.CountCommits() == 0) return searches;
  if (searches_all) {
    ARROW_ASSIGN_OR_RAISE(std::vector<scan::FileSlice> all,
                          scan::ListTable(context, snapshot, filter));
    searches.push_back({input.shards.begin()->second.shard, std::move(all)});
    return searches;
  }
  std::vector<const std::string*> partitions;
  for (const auto& [destination, shard] : input.shards) {
    if (partitions.empty() || *partitions.back() != destination.partition)
      partitions.push_back(&destination.partition);
  }
  ARROW_RETURN_NOT_OK(context.fetcher->ParallelFor(partitions.size(), [&](size_t i) {
    ARROW_ASSIGN_OR_RAISE(auto slices, scan::ListPartition(context, snapshot, *partitions[i]));
    std::map<uint32_t, std::vector<scan::FileSlice>> by_shard;
    for (scan::FileSlice& slice : slices) {
      const auto bound = input.shards.find(
          {*partitions[i],
           snapshot.config.buckets ? hudi::BucketOfFileId(slice.group.file_id) : std::nullopt});
      if (bound != input.shards.end()) by_shard[bound->second.shard].push_back(std::move(slice));
    }
    const MutexLock lock(mutex);
    for (auto& [shard, own] : by_shard) searches.push_back({shard, std::move(own)});
    return Status::OK();
  }));
  return searches;
}

Status RunSearches(
    const Context& context, const scan::Snapshot& snapshot, const spine::Spine& input,
    const std::vector<ShardSearch>& searches,
    const std::function<Status(size_t, const Chunk&, const index::KeyStates&)>& visit) {
  if (searches.empty()) return Status::OK();
  const WorkSizes& sizes = context.sizes();
  int64_t task_bytes = 0;
  for (const ShardSearch& search : searches)
    task_bytes = std::max(task_bytes, index::LookupBytes(sizes, input, search.shard));
  ARROW_ASSIGN_OR_RAISE(const Lease lease,
                        context.work->Admit(context.executor->threads(), task_bytes));
  const int files_at_once = searches.size() == 1 ? lease.tasks() : 1;
  return context.executor->ParallelFor(searches.size(), lease.tasks(), [&](size_t i) {
    const auto& [shard, slices] = searches[i];
    index::KeyLookup lookup(context, snapshot, slices, index::LookupChunks(sizes, input, shard),
                            files_at_once);
    return ForEachChunk(*input.Scan(shard, sizes.lookup), [&](const Chunk& versions) {
      ARROW_ASSIGN_OR_RAISE(const index::KeyStates found, lookup.Find(versions));
      return visit(i, versions, found);
    });
  });
}

Status CheckKeysAreNew(const Context& context, const scan::Snapshot& snapshot,
                       const SortedInput& input) {
  if (snapshot.config.key.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto searches,
                        ListSearches(context, snapshot, input, snapshot.config.rows_can_move()));
  const auto check = [&](size_t search, const Chunk& versions, const index::KeyStates& found) {
    for (const index::KeyState& state : found.states) {
      if (!state.live || hudi::IsDelete(hudi::OpsOf(versions)[state.key])) continue;
      const std::string& partition = searches[search].slices[state.slice].group.partition;
      return InvalidInput("the table already has a row with the key ",
                          Quoted(Strings(*versions[hudi::kKeyColumn])[state.key]),
                          partition.empty() ? "" : " in " + partition,
                          ", and an append adds only new keys; to replace stored rows, upsert");
    }
    return Status::OK();
  };
  return RunSearches(context, snapshot, *input.spine, searches, check);
}

Result<RowsOfKeys> ReadRowsOfKeys(const Context& context, const scan::Snapshot& snapshot,
                                  const spine::Spine& input,
                                  const std::vector<ShardSearch>& searches,
                                  const std::vector<std::string>& columns,
                                  const std::function<bool(const Chunk&, int64_t)>& is_wanted) {
  // All slices are numbered in turn, and each number is a shard of the keys that it has.
  std::vector<std::pair<const scan::FileSlice*, uint32_t>> slices;
  std::vector<uint32_t> first_slices;
  for (const ShardSearch& search : searches) {
    first_slices.push_back(slices.size());
    for (const scan::FileSlice& slice : search.slices) slices.emplace_back(&slice, search.shard);
  }
  spine::BatchedInserts found_keys(/*supersedes=*/nullptr, context.work);
  const auto note = [&](size_t search, const Chunk& versions, const index::KeyStates& found) {
    std::map<uint32_t, Picks> by_slice;
    for (const index::KeyState& state : found.states) {
      if (state.live && (!is_wanted || is_wanted(versions, state.key)))
        by_slice.try_emplace(state.slice, context.pool()).first->second.Add(0, state.key);
    }
    for (auto& [slice, picks] : by_slice) {
      ARROW_RETURN_NOT_OK(found_keys.Add(first_slices[search] + slice, {versions[hudi::kKeyColumn]},
                                         std::move(picks)));
    }
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(RunSearches(context, snapshot, input, searches, note));
  ARROW_ASSIGN_OR_RAISE(const auto keys_by_slice, found_keys.Finish());

  spine::BatchedInserts rows(snapshot.merge_rule(), context.work);
  RowsOfKeys stored;
  for (uint32_t i = 0; i < slices.size(); ++i) {
    if (keys_by_slice->CountRows(i) > 0) stored.groups.insert(slices[i].first->group);
  }
  ARROW_ASSIGN_OR_RAISE(const scan::Projection projection,
                        scan::Projection::Make(snapshot, columns));
  ARROW_ASSIGN_OR_RAISE(
      const Lease lease,
      context.work->Admit(std::max<size_t>(stored.groups.size(), 1),
                          scan::SliceReaderBytes(context, snapshot) + (context.sizes().task / 2)));
  ARROW_RETURN_NOT_OK(context.executor->ParallelFor(slices.size(), lease.tasks(), [&](size_t i) {
    const spine::RowSet keys{keys_by_slice, static_cast<uint32_t>(i)};
    if (keys.CountRows() == 0) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const auto stored,
                          MergeSliceFor(context, snapshot, *slices[i].first, projection, keys));
    return CopyLiveRows(context, *stored, keys, slices[i].second, rows);
  }));
  ARROW_ASSIGN_OR_RAISE(stored.rows, rows.Finish());
  return stored;
}

Result<std::unique_ptr<ChunkStream>> MergeSliceFor(const Context& context,
                                                   const scan::Snapshot& snapshot,
                                                   const scan::FileSlice& slice,
                                                   const scan::Projection& projection,
                                                   const spine::RowSet& keys) {
  ARROW_ASSIGN_OR_RAISE(const auto blocks, scan::LiveBlocks(context, snapshot, slice));
  const auto narrow = [&](scan::BaseFile& file) {
    return file.NarrowToKeys(*keys.Scan(context.sizes().chunk));
  };
  const auto open_base = [&]() -> Result<std::unique_ptr<ChunkStream>> {
    if (!slice.base) return std::make_unique<EmptyStream>();
    ARROW_ASSIGN_OR_RAISE(scan::BaseFile file, scan::BaseFile::Open(context, slice, *slice.base));
    ARROW_RETURN_NOT_OK(narrow(file));
    return file.ReadSorted(projection, context.sizes().chunk);
  };
  return scan::MergeLogs(context, snapshot.merge_rule(), projection,
                         {.blocks = blocks,
                          .narrow = narrow,
                          .open_base = open_base,
                          .output = hudi::VersionMerger::Output::kVersions});
}

}  // namespace weir::write
