#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/errors.h"
#include "columns/arrays.h"
#include "memory/pool_vector.h"

namespace weir::bloom {

// Builds the Bloom filter of a base file in Hudi's "simple" form, for about one false positive in
// 10,000 and at most 2 MiB.
class BloomFilterBuilder {
 public:
  // More keys than `max_keys` only raise the rate of false positives.
  BloomFilterBuilder(int64_t max_keys, arrow::MemoryPool* pool);

  void Add(Strings keys, int64_t count);

  // About the size of what Finish would return now.
  int64_t EstimatedBytes() const;

  // The footer value, shrunk to suit the keys that were added.
  std::string Finish();

 private:
  PoolVector<uint8_t> bits_;
  int64_t keys_ = 0;
};

// A filter from a footer, simple or dynamic.
class BloomFilter {
 public:
  static Result<BloomFilter> Parse(std::string_view base64, bool dynamic);

  // Sets maybe[i] to 1 if the key in row `first + i` may be in the file, and to 0 if it is not.
  void Test(Strings keys, int64_t first, std::span<uint8_t> maybe) const;

 private:
  std::string bytes_;
  int hashes_ = 0;
  int bits_ = 0;
  std::vector<size_t> row_offsets_;  // A dynamic filter is several simple ones.
};

constexpr int kBloomLanes = 64;
using BloomLanes = std::array<uint32_t, kBloomLanes>;

// Hudi's Bloom positions for up to kBloomLanes keys at once: positions[j][i] becomes the j-th bit
// of the key in row `first + i`, in a filter of `bits` bits. Each of a key's hashes is seeded with
// the one before, so the only parallelism is across keys; this uses the widest vectors there are.
void BloomPositions(Strings keys, int64_t first, int count, int bits,
                    std::span<BloomLanes> positions);

}  // namespace weir::bloom
