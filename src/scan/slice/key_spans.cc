#include "scan/slice/key_spans.h"

namespace weir::scan {

KeySpans::KeySpans(const BaseFile& file, arrow::MemoryPool* pool) : file_(file), pool_(pool) {
  for (const int index : file.row_groups())
    row_groups_.push_back({{file.parquet().WholeOf(index), file.KeyRangeOf(index)}});
}

Status KeySpans::Require(const arrow::ArrayData& keys) {
  const Strings texts(keys);
  auto sorted = MakePoolVector<std::string_view>(pool_, keys.length);
  for (int64_t row = 0; row < keys.length; ++row) sorted[row] = texts[row];
  if (!std::ranges::is_sorted(sorted)) std::ranges::sort(sorted);
  const auto may_hold_one = [&](const pq::BoundedSpan& rows) {
    if (!rows.bounds) return true;
    const auto first = std::ranges::lower_bound(sorted, std::string_view(rows.bounds->first));
    return first != sorted.end() && *first <= rows.bounds->second;
  };
  for (RowGroup& group : row_groups_) {
    if (!may_hold_one(group.whole)) continue;
    if (group.pages.empty()) {
      ARROW_ASSIGN_OR_RAISE(group.pages, file_.KeyRangesOfPages(group.whole.span.row_group));
      if (group.pages.empty()) group.pages = {group.whole};
      group.is_required.resize(group.pages.size());
    }
    for (size_t i = 0; i < group.pages.size(); ++i) {
      if (may_hold_one(group.pages[i])) group.is_required[i] = true;
    }
  }
  return Status::OK();
}

// Each span costs the dictionaries and part of a page again, so a gap of one page is read too.
std::vector<pq::RowSpan> KeySpans::Spans() const {
  std::vector<pq::RowSpan> spans;
  for (const RowGroup& group : row_groups_) {
    for (size_t i = 0; i < group.pages.size(); ++i) {
      if (!group.is_required[i]) continue;
      const pq::RowSpan& page = group.pages[i].span;
      if ((i > 0 && group.is_required[i - 1]) || (i > 1 && group.is_required[i - 2])) {
        spans.back().rows = page.first + page.rows - spans.back().first;
      } else {
        spans.push_back(page);
      }
    }
  }
  return spans;
}

}  // namespace weir::scan
