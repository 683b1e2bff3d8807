#include "base/hash.h"

#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>

#include "base/big_endian.h"

namespace weir {

uint64_t Hash64(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::array<char, 16> Hash128(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  std::array<char, 16> digest{};
  StoreBigEndian<uint64_t>(hash.high64, digest.data());
  StoreBigEndian<uint64_t>(hash.low64, digest.data() + 8);
  return digest;
}

}  // namespace weir
