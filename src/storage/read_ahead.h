#pragma once

#include <deque>
#include <vector>

#include "base/executor.h"
#include "base/mutex.h"
#include "storage/positional_file.h"

namespace weir::inline storage {

// Turns the many small reads that a decoder makes of known ranges into few large ones.
class ReadAhead : public PositionalFile {
 public:
  // `fetcher` makes requests side by side, and must outlive the calls to Plan.
  ReadAhead(std::shared_ptr<RandomAccessFile> file, int64_t size, Executor& fetcher)
      : PositionalFile(size), file_(std::move(file)), fetcher_(fetcher) {}

  // Drops what it holds, and fetches up to about `room` bytes of `ranges`, each of which will be
  // read forward. If they all fit, neighbours share a request; if not, each gets a window that
  // moves on with its reader. No read may run at the same time.
  Status Plan(std::vector<arrow::io::ReadRange> ranges, int64_t room);

 private:
  struct Region {
    int64_t begin;
    int64_t end;
    int64_t window_bytes;
    Mutex mutex;
    int64_t window_at GUARDED_BY(mutex) = 0;
    BufferPtr window GUARDED_BY(mutex);
  };

  Result<BufferPtr> ReadRange(int64_t at, int64_t size) override;
  Status MoveWindow(Region& region, int64_t at, int64_t least) REQUIRES(region.mutex);

  std::shared_ptr<RandomAccessFile> file_;
  Executor& fetcher_;
  std::deque<Region> regions_;  // By offset.
};

}  // namespace weir::inline storage
