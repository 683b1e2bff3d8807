#pragma once

#include <span>

#include "scan/file_slices.h"
#include "spine/spine.h"
#include "write/remembered_deletes.h"

namespace weir {

// A partition's changes, sorted by where they go. Shard i holds those for the i-th slice, and the
// shard after the last slice holds new keys.
struct RoutedChanges {
  struct OfSlice {
    bool has_deletes = false;
    bool knows_keys = false;  // Live or deleted, and whether or not anything goes to it.
    bool erases = false;      // See GroupChanges, for both.
    bool needs_rewrite = false;
  };

  std::shared_ptr<Spine> spine;
  std::vector<OfSlice> slices;
};

struct RoutingRules {
  std::string partition;
  int files_at_once = 1;  // That are searched.
  bool may_insert = true;
  const RememberedDeletes* remembered = nullptr;  // Null if no row can be late.
};

// Looks up each version of `changes` in `slices`, drops it if it would change nothing, and sends
// it on otherwise, with its op refined.
Result<RoutedChanges> RouteChanges(const Context& context, const Snapshot& snapshot,
                                   std::span<const FileSlice> slices, const Spine& changes,
                                   uint32_t shard, const RoutingRules& rules);

// About how many chunks a lookup of the shard takes.
int64_t LookupChunks(const WorkSizes& sizes, const Spine& changes, uint32_t shard);

// The working memory that RouteChanges should be granted.
int64_t RoutingBytes(const WorkSizes& sizes, const Spine& changes, uint32_t shard);

}  // namespace weir
