#pragma once

#include <span>

#include "base/big_endian.h"
#include "base/columns.h"

namespace weir {

// Sends one row of a chunk to one shard.
struct Placement {
  uint32_t shard;
  uint32_t row;
};

// The eight bytes of `key` from `skip` on, padded with zeros, as a number that sorts as they do.
inline uint64_t KeyPrefix(std::string_view key, size_t skip) {
  if (key.size() >= skip + 8) return LoadBigEndian<uint64_t>(key.data() + skip);
  uint64_t prefix = 0;
  for (size_t i = skip; i < key.size(); ++i) {
    prefix |= uint64_t{static_cast<uint8_t>(key[i])} << (56 - (8 * (i - skip)));
  }
  return prefix;
}

// Sorts by shard, then by the bytes of the row's key, then by row.
void SortByKey(Strings keys, std::span<Placement> placements, arrow::MemoryPool* pool);

}  // namespace weir
