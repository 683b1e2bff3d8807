#pragma once

#include <span>

#include "scan/file_slices.h"
#include "spine/spine.h"

namespace weir {

// A partition's changes, sorted by where they go. Shard i holds those for the i-th slice, and the
// shard after the last slice holds new keys.
struct RoutedChanges {
  std::shared_ptr<Spine> spine;
  std::vector<bool> has_deletes;  // By slice.
};

// Looks up each version of `changes` in `slices`, drops it if it would change nothing, and sends
// it on otherwise, with its op refined.
Result<RoutedChanges> RouteChanges(const Context& context, const Snapshot& snapshot,
                                   std::span<const FileSlice> slices, const Spine& changes,
                                   uint32_t shard);

}  // namespace weir
