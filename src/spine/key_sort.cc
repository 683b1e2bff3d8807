#include "spine/key_sort.h"

#include <algorithm>
#include <array>
#include <bit>

#include "memory/pool_vector.h"

namespace weir::spine {
namespace {

struct Entry {
  uint64_t digits;  // What the current step sorts by.
  Placement placement;
};

// Sorts by `digits`, most significant differing bits first. `scratch` is as long as `entries`.
void SortByDigits(std::span<Entry> entries, std::span<Entry> scratch) {
  if (entries.size() <= 32) {
    std::ranges::sort(entries, {}, &Entry::digits);
    return;
  }
  uint64_t differing = 0;
  for (const Entry& entry : entries) differing |= entry.digits ^ entries[0].digits;
  if (differing == 0) return;
  const int shift = std::max(static_cast<int>(std::bit_width(differing)) - 8, 0);
  const auto bin = [shift](const Entry& entry) { return entry.digits >> shift & 0xFF; };
  std::array<uint32_t, 256> next{};
  for (const Entry& entry : entries) ++next[bin(entry)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), uint32_t{0});
  for (const Entry& entry : entries) scratch[next[bin(entry)]++] = entry;
  std::ranges::copy(scratch.first(entries.size()), entries.begin());
  size_t begin = 0;
  for (const size_t end : next) {
    if (end - begin > 1) SortByDigits(entries.subspan(begin, end - begin), scratch);
    begin = end;
  }
}

// Sorts by `digits`, then each run of ties by the keys from byte `skip` on. Going eight bytes at a
// time keeps long shared beginnings, which composite keys have, from being compared over and over.
void SortEntries(Strings keys, std::span<Entry> entries, std::span<Entry> scratch, size_t skip) {
  constexpr size_t kDeepestSkip = 256;
  SortByDigits(entries, scratch);
  for (size_t begin = 0, end = 0; begin < entries.size(); begin = end) {
    while (end < entries.size() && entries[end].digits == entries[begin].digits) ++end;
    const std::span<Entry> ties = entries.subspan(begin, end - begin);
    if (ties.size() == 1) continue;
    bool has_more_bytes = false;
    for (Entry& entry : ties) {
      const std::string_view key = keys[entry.placement.row];
      has_more_bytes |= key.size() > skip;
      entry.digits = KeyPrefix(key, skip);
    }
    if (has_more_bytes && skip < kDeepestSkip) {
      SortEntries(keys, ties, scratch, skip + 8);
    } else {
      std::ranges::sort(ties, {}, [&](const Entry& entry) {
        return std::pair(keys[entry.placement.row], entry.placement.row);
      });
    }
  }
}

}  // namespace

void SortByKey(Strings keys, std::span<Placement> placements, arrow::MemoryPool* pool) {
  const auto by_everything = [&](const Placement& p) {
    return std::tuple(p.shard, keys[p.row], p.row);
  };
  // Our own log blocks are sorted already.
  if (std::ranges::is_sorted(placements, {}, by_everything)) return;

  auto entries = MakePoolVector<Entry>(pool, placements.size());
  auto scratch = MakePoolVector<Entry>(pool, placements.size());
  std::ranges::transform(placements, entries.begin(),
                         [](const Placement& p) { return Entry{p.shard, p}; });
  SortEntries(keys, entries, scratch, 0);
  std::ranges::transform(entries, placements.begin(), &Entry::placement);
}

}  // namespace weir::spine
