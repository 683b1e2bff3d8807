#pragma once

#include "index/key_lookup.h"
#include "spine/spine.h"
#include "sql/prune/predicate.h"
#include "write/intake/intake.h"

// What the table has under the keys of an input, for what must be known before a write is planned.
namespace weir::write {

// Fails if a row of the input has the key of a live row.
Status CheckKeysAreNew(const Context& context, const scan::Snapshot& snapshot,
                       const SortedInput& input);

// The slices in which the keys of one shard of the input may be.
struct ShardSearch {
  uint32_t shard;
  std::vector<scan::FileSlice> slices;
};

// Leaves out the shards that have no slices. With `searches_all`, the input has one shard, whose
// keys may be in any partition that `filter` admits.
Result<std::vector<ShardSearch>> ListSearches(const Context& context,
                                              const scan::Snapshot& snapshot,
                                              const SortedInput& input, bool searches_all,
                                              const sql::Predicate& filter = {});

// `visit` gets the number of a search, and each chunk of its versions with what was found of them.
// It is called from several threads.
Status RunSearches(
    const Context& context, const scan::Snapshot& snapshot, const spine::Spine& input,
    const std::vector<ShardSearch>& searches,
    const std::function<Status(size_t, const Chunk&, const index::KeyStates&)>& visit);

struct RowsOfKeys {
  // The live rows, as versions, in the shards that their keys have in the input. ScanAll gives
  // every copy of a key.
  std::shared_ptr<spine::Spine> rows;
  std::set<hudi::FileGroupId> groups;  // That they are in.
};

// Reads `columns` as the payload. If `is_wanted` is given, it reads only the rows for which that is
// true of the input's winning version.
Result<RowsOfKeys> ReadRowsOfKeys(
    const Context& context, const scan::Snapshot& snapshot, const spine::Spine& input,
    const std::vector<ShardSearch>& searches, const std::vector<std::string>& columns,
    const std::function<bool(const Chunk& versions, int64_t row)>& is_wanted = nullptr);

// As MergeSlice gives versions, but right only for `keys`: row groups without those are not read.
Result<std::unique_ptr<ChunkStream>> MergeSliceFor(const Context& context,
                                                   const scan::Snapshot& snapshot,
                                                   const scan::FileSlice& slice,
                                                   const scan::Projection& projection,
                                                   const spine::RowSet& keys);

}  // namespace weir::write
