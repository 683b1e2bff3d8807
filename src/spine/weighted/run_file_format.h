#pragma once

#include <cstdint>

// What the writer and the reader of a stored run share. docs/reference/format.md describes the
// format.
namespace weir::spine {

// Bytes of a file, and what they hash to.
struct StoredBlock {
  int64_t offset = 0;
  int64_t size = 0;
  uint64_t checksum = 0;
};

// Where a run is in its file. Others may share that.
struct RunExtent {
  int64_t bytes = 0;
  int64_t rows = 0;
  StoredBlock footer;
};

// An index has no more of a key than this.
constexpr size_t kIndexedKeyBytes = 128;

// A section's filter is a Bloom filter in which all bits of a key are in one word.
inline size_t FilterWordOf(uint64_t hash, size_t words) { return (hash >> 40) % words; }
inline uint64_t FilterBitsOf(uint64_t hash) {
  uint64_t bits = 0;
  for (int i = 0; i < 6; ++i, hash >>= 6) bits |= uint64_t{1} << (hash & 63);
  return bits;
}

}  // namespace weir::spine
