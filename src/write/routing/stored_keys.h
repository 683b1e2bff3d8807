#pragma once

#include "index/key_lookup.h"
#include "spine/spine.h"
#include "write/intake/intake.h"

// What the table has under the keys of an input, for what must be known before a write is planned.
namespace weir::write {

// Fails if a row of the input has the key of a live row.
Status CheckKeysAreNew(const Context& context, const scan::Snapshot& snapshot,
                       const SortedInput& input);

// The live rows, as versions whose payload is `columns`, in the shards that their keys have in the
// input. It reads only those for which `is_wanted` is true of the input's winning version.
Result<std::shared_ptr<spine::Spine>> ReadRowsOfKeys(
    const Context& context, const scan::Snapshot& snapshot, const SortedInput& input,
    const std::vector<std::string>& columns,
    const std::function<bool(const Chunk& versions, int64_t row)>& is_wanted);

// As MergeSlice gives versions, but right only for `keys`: row groups without those are not read.
Result<std::unique_ptr<ChunkStream>> MergeSliceFor(const Context& context,
                                                   const scan::Snapshot& snapshot,
                                                   const scan::FileSlice& slice,
                                                   const scan::Projection& projection,
                                                   const spine::RowSet& keys);

}  // namespace weir::write
