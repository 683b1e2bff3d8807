#include "codec/bloom/filter.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/bytes.h"
#include "base/text.h"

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

// 19.2 bits and 13 hashes a key give one false positive in 10,000.
constexpr int kHashes = 13;
constexpr int64_t kMaxBytes = 2 << 20;
constexpr size_t kSimpleHeaderBytes = 13;
constexpr size_t kDynamicHeaderBytes = 25;

int64_t BytesFor(int64_t keys) { return std::min(((keys * 12) / 5) + 1, kMaxBytes); }

// A size with many factors of two can be halved many times.
size_t FoldableBytesFor(int64_t keys) {
  const auto bytes = static_cast<size_t>(BytesFor(keys));
  const size_t unit = std::max<size_t>(std::bit_floor(bytes) / 16, 1);
  return (bytes + unit - 1) / unit * unit;
}

}  // namespace

void BloomPositions(Strings keys, int64_t first, int count, int bits,
                    std::span<BloomLanes> positions) {
  WEIR_ASSERT(count <= kBloomLanes);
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

BloomFilterBuilder::BloomFilterBuilder(int64_t max_keys, arrow::MemoryPool* pool)
    : bits_(MakePoolVector<uint8_t>(pool, FoldableBytesFor(max_keys))) {}

void BloomFilterBuilder::Add(Strings keys, int64_t count) {
  std::array<BloomLanes, kHashes> positions;  // NOLINT(*-member-init)
  uint8_t* bits = bits_.data();
  for (int64_t first = 0; first < count; first += kBloomLanes) {
    const int lanes = static_cast<int>(std::min<int64_t>(kBloomLanes, count - first));
    BloomPositions(keys, first, lanes, static_cast<int>(bits_.size() * 8), positions);
    for (const BloomLanes& of_hash : positions) {
      for (int i = 0; i < lanes; ++i) bits[of_hash[i] / 8] |= 1U << (of_hash[i] % 8);
    }
  }
  keys_ += count;
}

int64_t BloomFilterBuilder::EstimatedBytes() const { return BytesFor(keys_) * 4 / 3; }

std::string BloomFilterBuilder::Finish() {
  // A position is a remainder, so laying one half of the bits over the other gives exactly the
  // filter that half the size would have given.
  size_t size = bits_.size();
  while (size % 2 == 0 && std::cmp_greater_equal(size / 2, BytesFor(keys_))) {
    size /= 2;
    for (size_t i = 0; i < size; ++i) bits_[i] |= bits_[size + i];
  }
  std::string bytes;
  AppendBigEndian<int32_t>(-1, bytes);
  AppendBigEndian<int32_t>(kHashes, bytes);
  bytes += '\x01';  // MurmurHash
  AppendBigEndian(static_cast<int32_t>(size * 8), bytes);
  bytes.append(reinterpret_cast<const char*>(bits_.data()), size);
  return Base64Encode(bytes);
}

Result<BloomFilter> BloomFilter::Parse(std::string_view base64, bool dynamic) {
  constexpr int kMaxHashes = 256;
  BloomFilter filter;
  filter.bytes_ = Base64Decode(base64).value_or("");
  const std::string& bytes = filter.bytes_;
  const size_t start = dynamic ? kDynamicHeaderBytes : 0;
  if (bytes.size() < start + kSimpleHeaderBytes) return Corrupt("its Bloom filter is cut short");
  filter.hashes_ = LoadBigEndian<int32_t>(&bytes[4]);
  filter.bits_ = LoadBigEndian<int32_t>(&bytes[9]);
  const size_t rows = dynamic ? LoadBigEndian<uint32_t>(&bytes[21]) : 1;
  const size_t row_bytes = kSimpleHeaderBytes + ((static_cast<uint32_t>(filter.bits_) + 7UL) / 8);
  if (filter.hashes_ < 1 || filter.hashes_ > kMaxHashes || bytes[8] != 1 || filter.bits_ < 1 ||
      start + (rows * row_bytes) != bytes.size()) {
    return Corrupt("its Bloom filter is damaged");
  }
  for (size_t row = 0; row < rows; ++row) {
    filter.row_offsets_.push_back(start + (row * row_bytes) + kSimpleHeaderBytes);
  }
  return filter;
}

void BloomFilter::Test(Strings keys, int64_t first, std::span<uint8_t> maybe) const {
  std::vector<BloomLanes> positions(hashes_);
  for (size_t done = 0; done < maybe.size(); done += kBloomLanes) {
    const int lanes = static_cast<int>(std::min<size_t>(kBloomLanes, maybe.size() - done));
    BloomPositions(keys, first + static_cast<int64_t>(done), lanes, bits_, positions);
    for (int i = 0; i < lanes; ++i) {
      maybe[done + i] = std::ranges::any_of(row_offsets_, [&](size_t offset) {
        const auto* bits = reinterpret_cast<const uint8_t*>(&bytes_[offset]);
        return std::ranges::all_of(positions, [&](const BloomLanes& of_hash) {
          return arrow::bit_util::GetBit(bits, of_hash[i]);
        });
      });
    }
  }
}

}  // namespace weir::bloom
