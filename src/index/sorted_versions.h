#pragma once

#include "config/context.h"
#include "hudi/row_versions.h"
#include "memory/pool_vector.h"
#include "spine/spine.h"

namespace weir::index {

// The versions of several unsorted sources, such as logs, sorted once so that any number of lookups
// in key order cost one pass over them.
class SortedVersions {
 public:
  struct Match {
    uint32_t key;  // Its row in what was looked for.
    uint32_t source;
    bool repeats = false;  // The source has the key more than once.
  };
  struct Matches {
    PoolVector<Match> matches;
    Chunk versions;  // A row for each, with a placeholder for its key. No columns if there is none.
  };

  SortedVersions(const Context& context, hudi::MergeRule rule)
      : context_(context), rule_(rule), spine_(/*supersedes=*/nullptr, context.work) {}

  // Takes versions without a payload, in the order that they apply. Add each source in one go.
  Status Add(uint32_t source, ChunkStream& versions);

  // The winning version that each source has of each of `keys`. They must be sorted, distinct, and
  // greater than all earlier ones. Nothing can be added afterwards.
  Result<Matches> Find(Strings keys, int64_t count);

 private:
  // Returns false at the end.
  Result<bool> Refill();

  const Context& context_;
  hudi::MergeRule rule_;
  spine::Spine spine_;  // Its rows have their source in a last column.
  int64_t arrivals_ = 0;
  std::unique_ptr<ChunkStream> sorted_;
  Chunk current_;
  int64_t at_ = 0;
};

}  // namespace weir::index
