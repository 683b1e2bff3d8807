#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "codec/bloom/filter.h"

namespace weir::bloom {
namespace {

constexpr uint32_t kMultiplier = 0x5bd1e995;

// The keys of one call, turned so that each row holds one 32-bit word of every key.
struct Block {
  BloomLanes lengths{};
  BloomLanes tails{};
  std::span<BloomLanes> words;
};

// Hudi's MurmurHash2 differs from the usual one here: the last bytes are sign-extended, and are
// taken in reverse order.
uint32_t Tail(std::string_view key) {
  uint32_t tail = 0;
  for (size_t back = 0; back < key.size() % 4; ++back) {
    const int32_t byte = static_cast<int8_t>(key[key.size() - 1 - back]);  // NOLINT(*-char-misuse)
    tail ^= static_cast<uint32_t>(byte) << (8 * back);
  }
  return tail;
}

// The loops over lanes are plain, for the compiler to vectorise once for each instruction set.
[[gnu::always_inline]] inline void Hash(const Block& block, int bits,
                                        std::span<BloomLanes> positions) {
  for (BloomLanes& words : block.words) {
    for (uint32_t& word : words) {
      word *= kMultiplier;
      word = (word ^ word >> 24) * kMultiplier;
    }
  }
  const BloomLanes lengths = block.lengths;
  const BloomLanes tails = block.tails;
  const double reciprocal = 1.0 / bits;
  BloomLanes hashes{};
  for (BloomLanes& out : positions) {
    for (int i = 0; i < kBloomLanes; ++i) hashes[i] ^= lengths[i];
    for (uint32_t w = 0; w < block.words.size(); ++w) {
      const BloomLanes& words = block.words[w];
#pragma GCC unroll 4
      for (int i = 0; i < kBloomLanes; ++i) {
        const uint32_t mixed = hashes[i] * kMultiplier ^ words[i];
        hashes[i] = w < lengths[i] / 4 ? mixed : hashes[i];
      }
    }
    for (int i = 0; i < kBloomLanes; ++i) {
      uint32_t hash = (hashes[i] ^ tails[i]) * (lengths[i] % 4 != 0 ? kMultiplier : 1);
      hash = (hash ^ hash >> 13) * kMultiplier;
      hashes[i] = hash ^ hash >> 15;
      // |hash % bits| without a division. The quotient can be off only for an exact multiple.
      const auto quotient = static_cast<int32_t>(static_cast<int32_t>(hashes[i]) * reciprocal);
      const int32_t remainder =
          std::abs(static_cast<int32_t>(hashes[i] - (static_cast<uint32_t>(quotient) * bits)));
      out[i] = remainder == bits ? 0 : remainder;
    }
  }
}

#ifdef __x86_64__
[[gnu::target("avx512f,avx512dq")]] void HashAvx512(const Block& block, int bits,
                                                    std::span<BloomLanes> positions) {
  Hash(block, bits, positions);
}

[[gnu::target("avx2")]] void HashAvx2(const Block& block, int bits,
                                      std::span<BloomLanes> positions) {
  Hash(block, bits, positions);
}
#endif

}  // namespace

void BloomPositions(Strings keys, int64_t first, int count, int bits,
                    std::span<BloomLanes> positions) {
  thread_local std::vector<BloomLanes> words;
  Block block;
  for (int i = 0; i < count; ++i) block.lengths[i] = keys[first + i].size();
  words.resize(std::ranges::max(block.lengths) / 4);
  block.words = words;
  for (int i = 0; i < count; ++i) {
    const std::string_view key = keys[first + i];
    for (size_t w = 0; w < key.size() / 4; ++w) std::memcpy(&block.words[w][i], &key[4 * w], 4);
    block.tails[i] = Tail(key);
  }
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512dq")) return HashAvx512(block, bits, positions);
  if (__builtin_cpu_supports("avx2")) return HashAvx2(block, bits, positions);
#endif
  Hash(block, bits, positions);
}

}  // namespace weir::bloom
