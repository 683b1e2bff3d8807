#include "codec/bloom/filter.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/text.h"

namespace weir::bloom {
namespace {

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
