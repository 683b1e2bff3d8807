#include "memory/spool.h"

#include <arrow/buffer.h>

#include <array>

namespace weir::inline memory {

class Spool::Entry : public Spillable {
 public:
  Entry(MemoryBudget& budget, std::shared_ptr<SpillFile> file,
        std::shared_ptr<arrow::Buffer> buffer)
      : budget_(budget),
        file_(std::move(file)),
        size_(buffer->size()),
        buffer_(std::move(buffer)),
        blocks_(*file_) {}
  ~Entry() override { budget_.RemoveResident(this, size_); }

  int64_t size() const { return size_; }

  Status Spill() override {
    const MutexLock lock(mutex_);
    if (buffer_ == nullptr) return Status::OK();
    ARROW_RETURN_NOT_OK(blocks_.Append(std::array{std::string_view(*buffer_)}));
    buffer_ = nullptr;
    return Status::OK();
  }

  Result<std::shared_ptr<arrow::Buffer>> Take() {
    {
      const MutexLock lock(mutex_);
      if (buffer_ != nullptr) return std::exchange(buffer_, nullptr);
    }
    return blocks_.Read(0, budget_.pool());
  }

 private:
  MemoryBudget& budget_;
  std::shared_ptr<SpillFile> file_;
  int64_t size_;
  Mutex mutex_;
  std::shared_ptr<arrow::Buffer> buffer_ GUARDED_BY(mutex_);
  SpillBlocks blocks_;  // Constant once `buffer_` is null, so Take allocates outside the lock.
};

Status Spool::Push(std::shared_ptr<arrow::Buffer> buffer) {
  const auto entry = std::make_shared<Entry>(budget_, file_, std::move(buffer));
  if (budget_.pressure() >= Pressure::kHigh) {
    ARROW_RETURN_NOT_OK(entry->Spill());
  } else {
    budget_.AddResident(entry, entry->size());
  }
  const MutexLock lock(mutex_);
  entries_.push_back(entry);
  ++unspilled_;
  bytes_ += entry->size();
  return Status::OK();
}

Status Spool::Spill() {
  MutexLock lock(mutex_);
  const auto count =
      static_cast<ptrdiff_t>(std::min(std::exchange(unspilled_, 0), entries_.size()));
  const std::vector<std::shared_ptr<Entry>> latest(entries_.end() - count, entries_.end());
  lock.unlock();
  for (const auto& entry : latest) {
    budget_.RemoveResident(entry.get(), entry->size());
    ARROW_RETURN_NOT_OK(entry->Spill());
  }
  return Status::OK();
}

Result<std::shared_ptr<arrow::Buffer>> Spool::Pop() {
  MutexLock lock(mutex_);
  if (entries_.empty()) return nullptr;
  const std::shared_ptr<Entry> entry = std::move(entries_.front());
  entries_.pop_front();
  bytes_ -= entry->size();
  WEIR_ASSERT(bytes_ >= 0);
  lock.unlock();
  return entry->Take();
}

}  // namespace weir::inline memory
