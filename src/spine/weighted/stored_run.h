#pragma once

#include <arrow/io/type_fwd.h>

#include <functional>

#include "base/mutex.h"
#include "memory/workspace.h"
#include "spine/page.h"
#include "spine/weighted/run_file_format.h"

namespace weir::spine {

struct RunFile {
  std::string description;
  std::function<Result<std::shared_ptr<arrow::io::RandomAccessFile>>()> open;
  bool is_remote = false;
};

// A weighted run that WriteRun has put into a file. It reads nothing until it is asked, and then
// only its footer, one section's index and the pages in question; reads that go forward get longer.
// Damage is kCorrupt. Thread-safe.
class StoredRun {
 public:
  StoredRun(std::shared_ptr<Workspace> work, RunFile source, const RunExtent& extent)
      : work_(std::move(work)),
        source_(std::move(source)),
        extent_(extent),
        index_memory_(work_->budget()) {}

  const RunExtent& extent() const { return extent_; }

  // The page that holds `row`, and the number of that page's first row.
  Result<std::pair<PagePtr, int64_t>> Load(int64_t row) const;

  // A row that is not after the first whose key starts with `prefix`, and as a rule is in its page.
  // Empty if there is none such. The prefix has an index key of `index_length` bytes.
  Result<std::optional<int64_t>> Locate(std::string_view prefix, size_t index_length) const;

  // Frees what it has read.
  void Rest() const;

 private:
  struct Entry {
    StoredBlock block;
    int64_t first_row;
    int64_t rows;
    std::string_view last_key;  // Perhaps only its beginning.
  };
  struct Index {
    std::shared_ptr<arrow::Buffer> bytes;
    std::string_view filter;
    std::vector<Entry> entries;
  };
  struct Cache {
    std::shared_ptr<arrow::io::RandomAccessFile> file;
    Index footer;
    const Entry* section = nullptr;
    Index pages;  // The index of `section`.
    std::shared_ptr<arrow::Buffer> window;
    int64_t window_offset = 0;
  };

  // These throw what fails.
  void LoadFooter() const REQUIRES(mutex_);
  std::shared_ptr<arrow::Buffer> ReadRange(int64_t offset, int64_t size) const REQUIRES(mutex_);
  Index ReadIndex(const StoredBlock& block, int64_t first_row, bool has_filter) const
      REQUIRES(mutex_);
  const Index& PagesOf(const Entry& section) const REQUIRES(mutex_);
  std::string_view BytesOf(const StoredBlock& page) const REQUIRES(mutex_);

  std::shared_ptr<Workspace> work_;
  RunFile source_;
  RunExtent extent_;
  mutable Mutex mutex_;
  mutable Cache cache_ GUARDED_BY(mutex_);
  mutable Reservation index_memory_ GUARDED_BY(mutex_);
};

}  // namespace weir::spine
