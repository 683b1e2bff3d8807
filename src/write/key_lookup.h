#pragma once

#include <span>

#include "memory/pool_vector.h"
#include "scan/file_slices.h"

namespace weir {

// What one file group knows of one incoming key.
struct KeyState {
  uint32_t key;    // The row of the incoming chunk.
  uint32_t slice;  // Among those that were searched.
  // The stored version with the greatest ordering value, as a row of KeyStates::versions.
  uint32_t top_chunk;
  uint32_t top_row;
  bool live;  // Otherwise the logs have deleted it.
  bool in_base;
  bool incoming_wins;
};

struct KeyStates {
  PoolVector<KeyState> states;  // Sorted by key, then slice. A key that no group knows has none.
  std::vector<Chunk> versions;  // Without a payload, and with only a placeholder for their keys.
};

// Finds the keys of `incoming`, which are sorted and distinct. Base files are ruled out by their
// key range, Bloom filter and row group statistics before the key column is read; logs are always
// read. It searches up to `files_at_once` files at a time, and at least one.
Result<KeyStates> LookUpKeys(const Context& context, const Snapshot& snapshot,
                             std::span<const FileSlice> slices, const Chunk& incoming,
                             int files_at_once);

}  // namespace weir
