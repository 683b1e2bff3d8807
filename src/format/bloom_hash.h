#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/columns.h"

namespace weir {

constexpr int kBloomLanes = 64;
using BloomLanes = std::array<uint32_t, kBloomLanes>;

// Hudi's Bloom positions for up to kBloomLanes keys at once: positions[j][i] becomes the j-th bit
// of the key in row `first + i`, in a filter of `bits` bits. Each of a key's hashes is seeded with
// the one before, so the only parallelism is across keys; this uses the widest vectors there are.
void BloomPositions(Strings keys, int64_t first, int count, int bits,
                    std::span<BloomLanes> positions);

}  // namespace weir
