#pragma once

#include <span>

#include "scan/file_slices.h"
#include "spine/spine.h"

namespace weir {

// A partition's changes, sorted by where they go. Shard i holds those for the i-th slice, and the
// shard after the last slice holds new keys.
struct RoutedChanges {
  std::shared_ptr<Spine> spine;
  // By slice.
  std::vector<bool> has_deletes;
  std::vector<bool> knows_keys;  // Live or deleted, and whether or not anything goes to it.
};

// Looks up each version of `changes` in `slices`, drops it if it would change nothing, and sends
// it on otherwise, with its op refined. It searches up to `files_at_once` files at a time.
Result<RoutedChanges> RouteChanges(const Context& context, const Snapshot& snapshot,
                                   std::span<const FileSlice> slices, const Spine& changes,
                                   uint32_t shard, int files_at_once, bool may_insert);

// About how many chunks a lookup of the shard takes.
int64_t LookupChunks(const WorkSizes& sizes, const Spine& changes, uint32_t shard);

// The working memory that RouteChanges should be granted.
int64_t RoutingBytes(const WorkSizes& sizes, const Spine& changes, uint32_t shard);

}  // namespace weir
