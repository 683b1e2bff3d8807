#pragma once

#include <deque>

#include "hudi/base_file/base_file_writer.h"
#include "scan/slice/base_file.h"

namespace weir::write {

// Those rows of a base file that a rewrite copies as pages, because no change falls among them. The
// others are read, merged with the changes, and written around them.
class KeptPages {
 public:
  // It keeps nothing unless the file is a sorted one of ours.
  static Result<KeptPages> Of(scan::BaseFile file);

  bool keeps_any() const { return untouched_pages_ > 0; }
  // Takes the keys of some of the changes, in any order.
  void Touch(const arrow::ArrayData& keys);
  // Whether a change with this key, or a greater one, could still matter.
  bool MayBeTouchedFrom(std::string_view key) const {
    return keeps_any() && key <= pages_.back().greatest;
  }

  // Once it has had all changes: the file, narrowed to the rows that are not kept.
  const scan::BaseFile& Settle();
  // Writes rows that are the payload of StampedRows, and first the kept ones that come before them.
  Status Write(const Chunk& rows, hudi::BaseFileWriter& writer);
  Status WriteRest(hudi::BaseFileWriter& writer);
  int64_t rows_copied() const { return rows_copied_; }

 private:
  // Of the key column.
  struct Page {
    pq::RowSpan span;
    std::string least;
    std::string greatest;
    bool is_touched = false;
    bool follows_change = false;  // One falls between it and the page before.
  };

  Status CopyNext(hudi::BaseFileWriter& writer);

  scan::BaseFile file_;
  std::vector<Page> pages_;
  size_t untouched_pages_ = 0;
  std::deque<Page> kept_;  // Runs of pages.
  int64_t rows_copied_ = 0;
};

}  // namespace weir::write
