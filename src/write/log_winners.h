#pragma once

#include <span>

#include "format/row_versions.h"
#include "memory/pool_vector.h"
#include "storage/context.h"

namespace weir {

// Folds the versions that one slice's logs hold of some numbered keys. Its memory follows the
// number of keys, however often each was updated.
class LogWinners {
 public:
  LogWinners(const Context& context, MergeRule rule, int64_t key_count)
      : context_(context),
        rule_(rule),
        key_count_(key_count),
        places_(PoolAllocator<Place>(context.pool())),
        keys_(PoolAllocator<uint32_t>(context.pool())) {}

  // In the order that they apply. `keys` has the number of each row's key.
  Status Add(Chunk versions, std::span<const uint32_t> keys);

  // The keys that have a version.
  std::span<const uint32_t> keys() const { return keys_; }
  // The winner of each of those, of which there must be one, in that order.
  Result<Chunk> Collect() const;

 private:
  struct Place {
    int32_t chunk = -1;
    uint32_t row = 0;
  };

  const Context& context_;
  MergeRule rule_;
  int64_t key_count_;
  PoolVector<Place> places_;  // By key.
  PoolVector<uint32_t> keys_;
  std::vector<Chunk> chunks_;
  int64_t held_rows_ = 0;
};

}  // namespace weir
