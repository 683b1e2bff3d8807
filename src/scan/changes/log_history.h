#pragma once

#include <unordered_map>

#include "scan/slice/log_files.h"
#include "spine/spine.h"

namespace weir::scan {

// The logs of one slice, decoded once for the many tasks that each want the slice as it was at
// another time. Otherwise each would read all logs before its own. Thread-safe.
class LogHistory {
 public:
  // The slice as it is at the last of those times.
  LogHistory(Snapshot snapshot, FileSlice slice)
      : snapshot_(std::move(snapshot)), slice_(std::move(slice)) {}
  ~LogHistory();

  struct Split {
    size_t earlier = 0;             // So many of blocks() count at the first time.
    std::vector<LocatedBlock> own;  // These follow, and count only at the second.
  };

  // Empty if they are not of this slice, or their blocks do not simply follow each other.
  Result<std::optional<Split>> Between(const Context& context, const FileSlice& slice,
                                       const Snapshot& before, const Snapshot& after);

  // The winning version, in the first `blocks`, of each of `keys` that has one there. Each call
  // must have the same projection. Where memory is short it may know fewer, and then lowers
  // `blocks`.
  Result<std::optional<Chunk>> Winners(const Context& context, const Projection& projection,
                                       const spine::Spine& keys, size_t& blocks);
  // Call it only after Between has given a result.
  std::span<const LocatedBlock> blocks() const { return blocks_; }

 private:
  // The version that wins once a block has been applied.
  struct Winner {
    uint32_t block;
    uint32_t chunk;
    uint32_t row;
  };

  Status DecodeUpTo(const Context& context, const Projection& projection, size_t blocks)
      REQUIRES(mutex_);

  const Snapshot snapshot_;
  const FileSlice slice_;
  std::vector<LocatedBlock> blocks_;  // Constant once they are indexed.

  Mutex mutex_;
  bool is_indexed_ GUARDED_BY(mutex_) = false;
  bool is_full_ GUARDED_BY(mutex_) = false;
  size_t decoded_blocks_ GUARDED_BY(mutex_) = 0;
  int64_t bytes_ GUARDED_BY(mutex_) = 0;
  std::vector<Chunk> chunks_ GUARDED_BY(mutex_);
  std::unordered_map<std::string_view, std::vector<Winner>> winners_ GUARDED_BY(mutex_);
};

}  // namespace weir::scan
