#include "query/key_sieve.h"

#include <bit>

#include "base/hash.h"
#include "columns/row_codec.h"

namespace weir::query {
namespace {

// Four bits of one word, so that a test touches one cache line.
uint64_t BitsOf(uint64_t hash) {
  uint64_t bits = 0;
  for (int shift = 40; shift < 64; shift += 6) bits |= uint64_t{1} << ((hash >> shift) & 63);
  return bits;
}

}  // namespace

KeySieve::KeySieve(const spine::Runs& rows, uint64_t count, const arrow::DataTypeVector& types,
                   const Workspace& work)
    : words_(MakePoolVector<uint64_t>(work.pool())) {
  constexpr int kKeysPerWord = 4;
  constexpr int kRowsBetweenPauses = 4096;
  const uint64_t words = std::bit_ceil((count / kKeysPerWord) + 1);
  if (std::cmp_greater(words * sizeof(uint64_t), work.sizes().task / 8)) return;
  words_.resize(words);
  spine::WeightedScan scan(rows);
  for (int64_t row = 1; scan.Next(); ++row) {
    const uint64_t hash = Hash64(scan.key().substr(0, EncodedLength(types, scan.key())));
    words_[hash & (words - 1)] |= BitsOf(hash);
    if (row % kRowsBetweenPauses == 0) scan.Pause();
  }
}

bool KeySieve::MayHold(std::string_view key) const {
  if (words_.empty()) return true;
  const uint64_t hash = Hash64(key);
  return (~words_[hash & (words_.size() - 1)] & BitsOf(hash)) == 0;
}

}  // namespace weir::query
