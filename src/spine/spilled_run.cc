#include "spine/spilled_run.h"

#include <algorithm>
#include <array>

#include "columns/gather.h"

namespace weir::spine {
namespace {

constexpr int64_t kBytesBesideRow = 16;  // Its size, shard and arrival.

ColumnPtr TakeLast(Chunk& chunk) {
  ColumnPtr last = std::move(chunk.back());
  chunk.pop_back();
  return last;
}

}  // namespace

Status SpilledRun::Append(const Page& rows) {
  WEIR_ASSERT(rows.IsWellFormed());
  WEIR_ASSERT(index_.empty() || index_.back().last_shard <= rows.Shards()[0]);
  Chunk columns = rows.rows;
  columns.insert(columns.end(), {rows.row_bytes, rows.shards});
  if (rows.arrivals != nullptr) {
    columns.push_back(rows.arrivals);
  } else {
    arrival_ = rows.arrival;
  }
  const int64_t header_bytes = HeaderBytes(columns);
  const int64_t page_bytes = PageBytes(header_bytes);
  const std::span<const uint32_t> sizes = rows.RowSizes();
  const std::span<const uint32_t> shards = rows.Shards();
  for (int64_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    if (index_.empty() || index_.back().last_shard != shards[begin]) ++shards_;
    int64_t bytes = 0;
    for (; end < rows.size() && bytes < page_bytes; ++end) {
      if (end > begin && shards[end] != shards[end - 1]) {
        if (bytes >= page_bytes / 2) break;
        ++shards_;
      }
      bytes += sizes[end] + kBytesBesideRow;
    }
    ARROW_RETURN_NOT_OK(AppendPage(columns, begin, end));
    index_.push_back({std::exchange(rows_, rows_ + end - begin), shards[begin], shards[end - 1]});
    largest_page_bytes_ = std::max(largest_page_bytes_, bytes + header_bytes);
  }
  return Status::OK();
}

// Pages grow with the number of columns, each of which costs something in every page. They also
// grow with the input, so that their index stays small.
int64_t SpilledRun::PageBytes(int64_t header_bytes) const {
  const WorkSizes& sizes = work_->sizes();
  const int64_t for_index = work_->spill_file().bytes_written() >> 16;
  return std::max(sizes.page, std::min(std::max(header_bytes, for_index), sizes.merge / 16)) + 1;
}

Status SpilledRun::AppendPage(const Chunk& columns, int64_t begin, int64_t end) {
  if (end - begin == RowCount(columns)) return chunks_.Append(columns);
  Picks picks(work_->pool());
  picks.RequireCopy();
  picks.Add(0, begin, end - begin);
  const std::vector<size_t> first = FirstPositions(columns);
  Chunk page(columns.size());
  for (size_t i = 0; i < page.size(); ++i) {
    page[i] = page[first[i]];
    if (first[i] != i) continue;
    const std::array<const arrow::ArrayData*, 1> source = {columns[i].get()};
    ARROW_ASSIGN_OR_RAISE(page[i], GatherColumn(source, picks, work_->pool()));
  }
  return chunks_.Append(page);
}

Result<std::pair<PagePtr, int64_t>> SpilledRun::Load(int64_t row) const {
  WEIR_ASSERT(row >= 0 && row < rows_);
  const auto entry = std::ranges::upper_bound(index_, row, {}, &Entry::first_row) - 1;
  auto page = std::make_shared<Page>();
  ARROW_ASSIGN_OR_RAISE(page->rows, chunks_.Read(entry - index_.begin()));
  if (arrival_) {
    page->arrival = *arrival_;
  } else {
    page->arrivals = TakeLast(page->rows);
  }
  page->shards = TakeLast(page->rows);
  page->row_bytes = TakeLast(page->rows);
  return std::pair(PagePtr(std::move(page)), entry->first_row);
}

std::optional<int64_t> SpilledRun::Find(int64_t row, uint32_t first, uint32_t last) const {
  if (row >= rows_) return std::nullopt;
  auto entry = std::ranges::upper_bound(index_, row, {}, &Entry::first_row) - 1;
  entry = std::ranges::lower_bound(entry, index_.end(), first, {}, &Entry::last_shard);
  if (entry == index_.end() || entry->first_shard > last) return std::nullopt;
  return entry->first_row;
}

}  // namespace weir::spine
