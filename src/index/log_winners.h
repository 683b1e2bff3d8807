#pragma once

#include <span>

#include "columns/gather.h"
#include "config/context.h"
#include "hudi/row_versions.h"

namespace weir::index {

// Copies some versions that a lookup has found. It knows their keys, so they get a placeholder.
Result<Chunk> CopyWithoutKeys(const Context& context, Chunk versions, Picks& rows);

// Folds the versions that logs hold of some numbered keys. Its memory follows the
// number of keys, however often each was updated.
class LogWinners {
 public:
  LogWinners(const Context& context, hudi::MergeRule rule)
      : context_(context),
        rule_(rule),
        places_(PoolAllocator<Place>(context.pool())),
        keys_(PoolAllocator<uint32_t>(context.pool())) {}

  // In the order that they apply. `keys` has the number of each row's key.
  Status Add(Chunk versions, std::span<const uint32_t> keys);

  // The keys that have a version.
  std::span<const uint32_t> keys() const { return keys_; }
  // The winning version of each of keys(), in that order. There must be at least one.
  Result<Chunk> Collect() const;

 private:
  struct Place {
    int32_t chunk = -1;
    uint32_t row = 0;
  };

  const Context& context_;
  hudi::MergeRule rule_;
  PoolVector<Place> places_;  // By key.
  PoolVector<uint32_t> keys_;
  std::vector<Chunk> chunks_;
  int64_t held_rows_ = 0;
};

}  // namespace weir::index
