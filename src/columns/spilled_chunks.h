#pragma once

#include "columns/chunk.h"
#include "memory/workspace.h"

namespace weir::inline columns {

// Chunks of one layout and without dictionaries, in the workspace's spill file. Their buffers are
// written as they are and whole, so a slice takes as much as what it was cut from. One thread
// appends, and afterwards any may read.
class SpilledChunks {
 public:
  explicit SpilledChunks(std::shared_ptr<Workspace> work)
      : work_(std::move(work)), index_memory_(work_->budget()), blocks_(work_->spill_file()) {}

  Status Append(const Chunk& chunk);
  Result<Chunk> Read(size_t index) const;

  size_t size() const { return blocks_.size(); }
  int64_t bytes() const { return blocks_.bytes(); }

 private:
  std::shared_ptr<Workspace> work_;
  Reservation index_memory_;
  arrow::DataTypeVector types_;
  SpillBlocks blocks_;
};

}  // namespace weir::inline columns
