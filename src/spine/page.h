#pragma once

#include <algorithm>
#include <ranges>
#include <span>

#include "columns/chunk.h"

namespace weir::spine {

// Immutable rows of a run, at least one, sorted by shard, then by the key in their first column,
// and then by arrival. The columns beside `rows` have no nulls and no offset.
struct Page {
  Chunk rows;
  ColumnPtr row_bytes;  // uint32
  ColumnPtr shards;     // uint32
  ColumnPtr arrivals;   // int64. Null in a run that was inserted, whose rows all have `arrival`.
  int64_t arrival = 0;

  int64_t size() const { return RowCount(rows); }
  std::span<const uint32_t> RowSizes() const { return Values(*row_bytes); }
  std::span<const uint32_t> Shards() const { return Values(*shards); }
  int64_t ArrivalOf(int64_t row) const {
    return arrivals ? arrivals->GetValues<int64_t>(1)[row] : arrival;
  }

  // For assertions: whether the columns have one length, and the rows are in order.
  bool IsWellFormed() const {
    const auto is_whole = [&](const ColumnPtr& column) { return column->length == size(); };
    const auto place = [&, keys = Strings(*rows[0])](int64_t row) {
      return std::pair(Shards()[row], keys[row]);
    };
    return size() > 0 && std::ranges::all_of(rows, is_whole) && is_whole(row_bytes) &&
           is_whole(shards) &&
           std::ranges::is_sorted(std::views::iota(int64_t{0}, size()), {}, place);
  }

 private:
  static std::span<const uint32_t> Values(const arrow::ArrayData& column) {
    return {column.GetValues<uint32_t>(1), static_cast<size_t>(column.length)};
  }
};

using PagePtr = std::shared_ptr<const Page>;

}  // namespace weir::spine
