#include "write/handles/kept_pages.h"

#include <parquet/metadata.h>

namespace weir::write {
namespace {

// Each column has a page to decode at either end of a run, so a shorter one would gain nothing.
constexpr int64_t kLeastKeptRows = 16'384;

}  // namespace

Result<KeptPages> KeptPages::Of(scan::BaseFile file) {
  KeptPages kept;
  kept.file_ = std::move(file);
  const pq::ParquetFile& parquet = kept.file_.parquet();
  if (!kept.file_.keys().sorted || kept.file_.rows() < kLeastKeptRows || !parquet.has_checksums())
    return kept;
  const bool is_flat = pq::HasOneLeafEach(parquet);
  std::vector<Page> all;
  for (const int row_group : parquet.AllRowGroups()) {
    ARROW_ASSIGN_OR_RAISE(const auto pages, kept.file_.KeyRangesOfPages(row_group));
    if (pages.empty()) return kept;
    for (const auto& [span, bounds] : pages) {
      if (!bounds) return kept;
      if (is_flat || span.first == 0) {
        all.push_back({span, bounds->first, bounds->second});
      } else {
        all.back().span.rows += span.rows;
        all.back().greatest = bounds->second;
      }
    }
  }
  kept.pages_ = std::move(all);
  kept.untouched_pages_ = kept.pages_.size();
  return kept;
}

void KeptPages::Touch(const arrow::ArrayData& keys) {
  const Strings texts(keys);
  for (int64_t row = 0; row < keys.length && keeps_any(); ++row) {
    const std::string_view key = texts[row];
    auto page =
        std::ranges::partition_point(pages_, [&](const Page& each) { return each.greatest < key; });
    if (page != pages_.end() && key < page->least) page->follows_change = true;
    // A file may have a key many times.
    for (; page != pages_.end() && page->least <= key; ++page)
      untouched_pages_ -= std::exchange(page->is_touched, true) ? 0 : 1;
  }
}

const scan::BaseFile& KeptPages::Settle() {
  if (!keeps_any()) return file_;
  std::vector<pq::RowSpan> read;
  for (auto begin = pages_.begin(), end = begin; begin != pages_.end(); begin = end) {
    Page run = *end++;
    for (; end != pages_.end() && end->span.first > 0 && end->is_touched == run.is_touched &&
           (run.is_touched || !end->follows_change);
         ++end)
      run.span.rows += end->span.rows;
    if (!run.is_touched && run.span.rows >= kLeastKeptRows) {
      kept_.push_back(std::move(run));
    } else if (run.span.first > 0 && !read.empty() && read.back().row_group == run.span.row_group &&
               read.back().first + read.back().rows == run.span.first) {
      read.back().rows += run.span.rows;
    } else {
      read.push_back(run.span);
    }
  }
  file_.NarrowTo(std::move(read));
  return file_;
}

Status KeptPages::Write(const Chunk& rows, hudi::BaseFileWriter& writer) {
  const Strings keys(*rows[schema::kKeyPosition]);
  for (int64_t begin = 0, end = 0;; begin = end) {
    // A run may start with further copies of a key that the page before it has.
    end = kept_.empty() ? RowCount(rows)
                        : keys.Seek(kept_.front().least + '\0', begin, RowCount(rows));
    if (end - begin == RowCount(rows)) return writer.Write(rows);
    Chunk part;
    for (const ColumnPtr& column : rows) part.push_back(column->Slice(begin, end - begin));
    ARROW_RETURN_NOT_OK(writer.Write(part));
    if (end == RowCount(rows)) return Status::OK();
    ARROW_RETURN_NOT_OK(CopyNext(writer));
  }
}

Status KeptPages::WriteRest(hudi::BaseFileWriter& writer) {
  while (!kept_.empty()) ARROW_RETURN_NOT_OK(CopyNext(writer));
  return Status::OK();
}

Status KeptPages::CopyNext(hudi::BaseFileWriter& writer) {
  const pq::RowSpan span = kept_.front().span;
  kept_.pop_front();
  rows_copied_ += span.rows;
  const Status copied = writer.Copy(file_.parquet(), file_.keys().twin, span);
  return Is(ErrorKind::kCorrupt, copied) ? At(file_.description(), copied) : copied;
}

}  // namespace weir::write
