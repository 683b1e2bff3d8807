#pragma once

#include <arrow/type_fwd.h>

#include <atomic>
#include <cstdint>
#include <memory>

namespace weir {

// Counts the bytes that Weir holds. Every large buffer either comes from pool() or is covered by a
// Reservation. It must outlive both. Thread-safe.
class MemoryBudget {
 public:
  MemoryBudget();
  ~MemoryBudget();
  MemoryBudget(const MemoryBudget&) = delete;
  MemoryBudget& operator=(const MemoryBudget&) = delete;

  // The budget that all tables of the process share. It is never destroyed.
  static MemoryBudget& OfProcess();

  arrow::MemoryPool* pool() const { return pool_.get(); }
  int64_t used_bytes() const { return used_; }
  int64_t peak_bytes() const { return peak_; }

 private:
  friend class Reservation;
  class CountingPool;

  // Negative to give bytes back.
  void Charge(int64_t bytes);

  std::atomic<int64_t> used_ = 0;
  std::atomic<int64_t> peak_ = 0;
  std::unique_ptr<arrow::MemoryPool> pool_;
};

// Charges the budget, for as long as it lives, with memory that does not come from its pool.
class Reservation {
 public:
  explicit Reservation(MemoryBudget& budget, size_t bytes = 0) : budget_(budget) { Resize(bytes); }
  ~Reservation() { Resize(0); }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;

  void Resize(size_t bytes) {
    budget_.Charge(static_cast<int64_t>(bytes) - static_cast<int64_t>(bytes_));
    bytes_ = bytes;
  }

 private:
  MemoryBudget& budget_;
  size_t bytes_ = 0;
};

}  // namespace weir
