#include "codec/parquet/pages/dictionary_builder.h"

namespace weir::pq {

uint32_t DictionaryBuilder::Insert(std::string_view value, uint32_t hash, size_t slot) {
  if (page_.size() + length_bytes_ + value.size() > most_bytes_) return kFull;
  if (length_bytes_ > 0) page_.AppendValue(static_cast<uint32_t>(value.size()));
  page_.Append(value);
  starts_.push_back(page_.size());
  slots_[slot] = {hash, static_cast<uint32_t>(size())};
  if (2 * size() > slots_.size()) {
    PoolVector<Slot> larger(2 * slots_.size(), slots_.get_allocator());
    const size_t mask = larger.size() - 1;
    for (const Slot& old : slots_) {
      if (old.number == 0) continue;
      size_t at = old.hash & mask;
      while (larger[at].number != 0) at = (at + 1) & mask;
      larger[at] = old;
    }
    slots_ = std::move(larger);
  }
  return size() - 1;
}

}  // namespace weir::pq
