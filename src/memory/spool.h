#pragma once

#include <deque>
#include <memory>

#include "base/mutex.h"
#include "memory/budget.h"
#include "memory/spill_file.h"

namespace weir::inline memory {

// Buffers of the budget's pool, first in, first out. They stay in memory while there is room, and
// go to disk when the budget needs it. Thread-safe.
class Spool {
 public:
  explicit Spool(MemoryBudget& budget)
      : budget_(budget), file_(std::make_shared<SpillFile>(budget.spill_space())) {}

  Status Push(std::shared_ptr<arrow::Buffer> buffer);
  // Moves what it has to disk now.
  Status Spill();
  // Null if it is empty.
  Result<std::shared_ptr<arrow::Buffer>> Pop();

  int64_t bytes() const { return bytes_; }
  int64_t spilled_bytes() const { return file_->bytes_written(); }

 private:
  class Entry;

  MemoryBudget& budget_;
  std::shared_ptr<SpillFile> file_;  // An entry that is being spilled may outlive this.
  Mutex mutex_;
  std::deque<std::shared_ptr<Entry>> entries_ GUARDED_BY(mutex_);
  size_t unspilled_ GUARDED_BY(mutex_) = 0;  // Entries pushed since the last Spill.
  std::atomic<int64_t> bytes_ = 0;
};

}  // namespace weir::inline memory
