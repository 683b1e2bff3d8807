#include "codec/parquet/pages/hybrid.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/varint.h"

namespace weir::pq {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kGroup = 8;
// So that a run's header is one byte, as in the files of other writers.
constexpr size_t kMostGroups = 63;

// Writes `width` bytes, and scribbles on eight more.
uint8_t* PackGroup(const uint32_t* numbers, int width, uint8_t* out) {
  uint64_t pending = 0;
  int bits = 0;
#pragma GCC unroll 8
  for (size_t i = 0; i < kGroup; ++i) {
    pending |= uint64_t{numbers[i]} << bits;
    bits += width;
    std::memcpy(out, &pending, sizeof pending);
    out += bits >> 3;
    pending >>= bits & ~7;
    bits &= 7;
  }
  return out;
}

// Only the last run of all may end within a group.
void EncodePacked(std::span<const uint32_t> numbers, int width, ByteBuffer& out) {
  if (numbers.empty()) return;
  const size_t groups = (numbers.size() + kGroup - 1) / kGroup;
  uint8_t* at = out.Reserve(1 + (groups * width) + sizeof(uint64_t));
  *at++ = groups << 1 | 1;
  for (; numbers.size() >= kGroup; numbers = numbers.subspan(kGroup)) {
    at = PackGroup(numbers.data(), width, at);
  }
  if (!numbers.empty()) {
    std::array<uint32_t, kGroup> padded{};
    std::ranges::copy(numbers, padded.begin());
    PackGroup(padded.data(), width, at);
  }
  out.Advance(1 + (groups * width));
}

bool GroupRepeats(const uint32_t* numbers) {
  uint32_t differing = 0;
#pragma GCC unroll 8
  for (size_t i = 1; i < kGroup; ++i) differing |= numbers[i] ^ numbers[0];
  return differing == 0;
}

}  // namespace

void EncodeHybrid(std::span<const uint32_t> numbers, int width, ByteBuffer& out) {
  WEIR_ASSERT(width >= 1 && width <= 32);
  while (!numbers.empty()) {
    size_t packed = 0;
    const size_t most = std::min(numbers.size(), kMostGroups * kGroup);
    while (packed + kGroup <= most && !GroupRepeats(&numbers[packed])) packed += kGroup;
    if (packed + kGroup > most) packed = most;
    EncodePacked(numbers.first(packed), width, out);
    numbers = numbers.subspan(packed);
    if (packed == most) continue;
    size_t run = kGroup;
    while (run < numbers.size() && numbers[run] == numbers[0]) ++run;
    EncodeHybridRun(numbers[0], run, width, out);
    numbers = numbers.subspan(run);
  }
}

void EncodeHybridRun(uint32_t number, size_t count, int width, ByteBuffer& out) {
  size_t header = count << 1;
  for (; header >= 0x80; header >>= 7) out.AppendValue(static_cast<uint8_t>(header | 0x80));
  out.AppendValue(static_cast<uint8_t>(header));
  out.Append({reinterpret_cast<const char*>(&number), static_cast<size_t>(width + 7) / 8});
}

bool HybridDecoder::Read(std::span<uint32_t> out) {
  while (!out.empty()) {
    if (left_ == 0 && !StartRun()) return false;
    const std::span<uint32_t> part = out.first(std::min(out.size(), left_));
    if (is_packed_) {
      Unpack(part);
    } else {
      std::ranges::fill(part, repeated_);
    }
    left_ -= part.size();
    out = out.subspan(part.size());
  }
  return true;
}

bool HybridDecoder::SkipRunOf(uint32_t number, size_t count) {
  if (left_ == 0 && !StartRun()) return false;
  if (is_packed_ || repeated_ != number || left_ < count) return false;
  left_ -= count;
  return true;
}

// After a failure, every later call fails.
bool HybridDecoder::StartRun() {
  constexpr size_t kMostHeaderBytes = 5;
  std::string_view bytes = std::exchange(rest_, {});
  size_t at = 0;
  const size_t header = ReadUnsignedVarint(
      [&] { return ++at <= bytes.size() ? static_cast<uint8_t>(bytes[at - 1]) : uint8_t{0}; });
  if (at > bytes.size() || at > kMostHeaderBytes || header > UINT32_MAX) return false;
  bytes.remove_prefix(at);
  is_packed_ = (header & 1) != 0;
  size_t count = header >> 1;
  size_t size = (width_ + 7) / 8;
  if (is_packed_) {
    // Some writers do not pad their last group.
    size = std::min(count * width_, bytes.size());
    count = width_ == 0 ? count * kGroup : size * 8 / width_;
    packed_ = bytes;
    next_bit_ = 0;
  } else {
    repeated_ = 0;
    if (bytes.copy(reinterpret_cast<char*>(&repeated_), size) < size) return false;
  }
  if (count == 0) return false;
  left_ = count;
  rest_ = bytes.substr(size);
  return true;
}

void HybridDecoder::Unpack(std::span<uint32_t> out) {
  const size_t width = width_;
  const uint64_t mask = (uint64_t{1} << width) - 1;
  const char* bytes = packed_.data();
  size_t bit = next_bit_;
  next_bit_ += out.size() * width;
  if ((next_bit_ / 8) + sizeof(uint64_t) <= packed_.size()) {
    for (uint32_t& number : out) {
      uint64_t word = 0;
      std::memcpy(&word, bytes + (bit / 8), sizeof word);
      number = word >> (bit % 8) & mask;
      bit += width;
    }
    return;
  }
  for (uint32_t& number : out) {
    uint64_t word = 0;
    packed_.copy(reinterpret_cast<char*>(&word), sizeof word, bit / 8);
    number = word >> (bit % 8) & mask;
    bit += width;
  }
}

}  // namespace weir::pq
