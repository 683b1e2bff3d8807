#include "spine/weighted/page.h"

#include "memory/pool_vector.h"
#include "spine/key_sort.h"

namespace weir::spine {

void ThrowTooManyRows() {
  OrThrow(InvalidInput("a row occurs more than 2^63 times; is a join's condition too weak?"));
  std::abort();
}

void WeightedPageBuilder::Reserve(size_t rows, size_t key_bytes) {
  ends_.Reserve((rows + 1) * sizeof(int32_t));
  keys_.Reserve(key_bytes);
  weights_.Reserve(rows * sizeof(int64_t));
}

Page WeightedPageBuilder::Finish() {
  using arrow::ArrayData;
  if (keys_.size() > INT32_MAX) throw std::length_error("a batch of rows takes more than 2 GiB");
  const int64_t count = rows();
  Page page;
  page.rows = {
      ArrayData::Make(arrow::binary(), count, {nullptr, ends_.Finish(), keys_.Finish()}, 0),
      ArrayData::Make(arrow::int64(), count, {nullptr, weights_.Finish()}, 0)};
  const Strings keys(*page.rows[0]);
  ByteBuffer numbers(pool_);
  numbers.Reserve(count * sizeof(uint32_t));
  for (int64_t row = 0; row < count; ++row) {
    numbers.AppendValue(
        static_cast<uint32_t>(keys[row].size() + sizeof(int32_t) + sizeof(int64_t)));
  }
  page.row_bytes = ArrayData::Make(arrow::uint32(), count, {nullptr, numbers.Finish()}, 0);
  numbers.AppendZeros(count * sizeof(uint32_t));
  page.shards = ArrayData::Make(arrow::uint32(), count, {nullptr, numbers.Finish()}, 0);
  return page;
}

std::optional<Page> Consolidate(const Page& unsorted, arrow::MemoryPool* pool) {
  constexpr size_t kLookAhead = 8;
  const Strings keys(*unsorted.rows[0]);
  const int64_t* weights = WeightsOf(unsorted);
  auto order = MakePoolVector<Placement>(pool, unsorted.size());
  for (uint32_t row = 0; row < order.size(); ++row) order[row] = {0, row};
  SortByKey(keys, order, pool);
  WeightedPageBuilder sorted(pool);
  sorted.Reserve(order.size(), keys.Span(0, unsorted.size()).size());
  for (size_t at = 0; at < order.size();) {
    __builtin_prefetch(keys[order[std::min(at + kLookAhead, order.size() - 1)].row].data());
    const std::string_view key = keys[order[at].row];
    int64_t weight = weights[order[at].row];
    for (++at; at < order.size() && keys[order[at].row] == key; ++at) {
      weight = AddWeights(weight, weights[order[at].row]);
    }
    if (weight != 0) sorted.Add(key, weight);
  }
  return sorted.rows() > 0 ? std::optional(sorted.Finish()) : std::nullopt;
}

}  // namespace weir::spine
