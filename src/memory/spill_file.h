#pragma once

#include <arrow/type_fwd.h>

#include <atomic>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/arrow_internal.h"
#include "base/mutex.h"
#include "memory/spill_space.h"

namespace weir::inline memory {

// The one file that a read or a write spills to, however many things it spills. It is created when
// it is first needed, and no other process ever reads it. Thread-safe.
class SpillFile {
 public:
  explicit SpillFile(SpillSpace& space) : space_(space) {}
  ~SpillFile() { space_.Refund(charged_); }

  // Counts against the spill limit, for as long as this lives, what its owner keeps in other files.
  Status Charge(int64_t bytes);

  int64_t bytes_written() const { return written_; }

 private:
  friend class SpillBlocks;

  // Returns the offset of a range that nobody else has.
  Result<int64_t> Allocate(int64_t bytes);

  SpillSpace& space_;
  Mutex mutex_;
  FileDescriptor file_;  // Opened by the first Allocate, and constant afterwards.
  int64_t end_ GUARDED_BY(mutex_) = 0;
  std::atomic<int64_t> charged_ = 0;
  std::atomic<int64_t> written_ = 0;
};

// A list of checksummed blocks in a spill file, which must outlive it. Their space is given back
// when it is destroyed. One thread appends, and afterwards any may read.
class SpillBlocks {
 public:
  explicit SpillBlocks(SpillFile& file) : file_(file) {}
  ~SpillBlocks();
  SpillBlocks(const SpillBlocks&) = delete;
  SpillBlocks& operator=(const SpillBlocks&) = delete;

  // The block is the pieces, run together.
  Status Append(std::span<const std::string_view> pieces);
  Result<std::shared_ptr<arrow::Buffer>> Read(size_t index, arrow::MemoryPool* pool) const;

  size_t size() const { return blocks_.size(); }
  int64_t bytes() const { return bytes_; }

 private:
  struct Block {
    int64_t offset;
    int64_t size;
    uint64_t checksum;
  };
  // Blocks are packed into ranges of the file, so that few calls can free them all.
  struct Extent {
    int64_t offset;
    int64_t size;
    int64_t filled;
  };

  Status WriteAt(int64_t offset, std::span<const std::string_view> pieces) const;

  SpillFile& file_;
  std::vector<Block> blocks_;
  std::vector<Extent> extents_;
  int64_t bytes_ = 0;
};

}  // namespace weir::inline memory
