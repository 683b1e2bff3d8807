#pragma once

#include "columns/spilled_chunks.h"
#include "spine/page.h"

namespace weir::spine {

// A run on disk, cut into pages so small that a merge can hold one of each of many runs. One thread
// appends, and afterwards any may read.
class SpilledRun {
 public:
  explicit SpilledRun(std::shared_ptr<Workspace> work) : work_(work), chunks_(std::move(work)) {}

  // The rows must sort after those that it has. It allocates one page at a time.
  Status Append(const Page& rows);

  // The page that holds `row`, and the number of that page's first row.
  Result<std::pair<PagePtr, int64_t>> Load(int64_t row) const;
  // Where the first page from `row` on starts that may hold a shard from `first` to `last`.
  std::optional<int64_t> Find(int64_t row, uint32_t first, uint32_t last) const;

  int64_t rows() const { return rows_; }
  // Whether its rows are from several inserts, and so have arrivals of their own.
  bool is_merged() const { return !arrival_; }
  int64_t bytes() const { return chunks_.bytes(); }
  // The most that a page takes in memory.
  int64_t largest_page_bytes() const { return largest_page_bytes_; }
  // Whether its shards are so small that reading each in turn would read every page many times.
  bool is_scattered() const { return shards_ > 4 * std::ssize(index_); }

 private:
  struct Entry {
    int64_t first_row;
    uint32_t first_shard;
    uint32_t last_shard;
  };

  int64_t PageBytes(int64_t header_bytes) const;
  Status AppendPage(const Chunk& columns, int64_t begin, int64_t end);

  std::shared_ptr<Workspace> work_;
  SpilledChunks chunks_;
  std::vector<Entry> index_;
  std::optional<int64_t> arrival_;  // Empty if the rows have their own.
  int64_t rows_ = 0;
  int64_t shards_ = 0;
  int64_t largest_page_bytes_ = 0;
};

}  // namespace weir::spine
