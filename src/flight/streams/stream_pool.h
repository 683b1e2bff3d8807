#pragma once

#include <atomic>

#include "flight/transport/messages.h"

namespace weir::flight {

// Counts the bytes that streams hold for their clients. It must outlive them. Thread-safe.
class StreamPool {
 public:
  // Wraps `buffer` so that it is counted until its last holder, perhaps gRPC, lets go.
  BufferPtr Count(BufferPtr buffer) {
    const int64_t size = buffer->size();
    const int64_t now = used_ += size;
    for (int64_t peak = peak_; now > peak && !peak_.compare_exchange_weak(peak, now);) {
    }
    arrow::Buffer* bytes = buffer.get();
    return {bytes, [this, size, kept = std::move(buffer)](arrow::Buffer*) mutable {
              kept.reset();
              used_ -= size;
            }};
  }

  int64_t used_bytes() const { return used_; }
  int64_t peak_bytes() const { return peak_; }

  // Whether streams wait for room, and there is none to be had from what others have made ahead.
  void SetShort(bool is_short) {
    if (is_short == (short_since_.load() == kNever))
      short_since_ = is_short ? SteadyClock::now() : kNever;
  }
  bool IsStuck() const { return short_since_.load() < SteadyClock::now() - kStallTime; }

 private:
  static constexpr SteadyClock::time_point kNever = SteadyClock::time_point::max();

  std::atomic<SteadyClock::time_point> short_since_ = kNever;
  std::atomic<int64_t> used_ = 0;
  std::atomic<int64_t> peak_ = 0;
};

// The rows of one DoGet, made ahead of their client as far as the limits allow. Destroying it stops
// that, and frees what it holds.
class Outflow {
 public:
  virtual ~Outflow() = default;
  // Empty at the end. A cancel ends its wait.
  virtual Result<std::optional<Message>> Next() = 0;
  // What has kept the rows from being made, if anything.
  virtual Status failure() = 0;
  // Whether others wait for what it cannot give up before its client goes on.
  virtual bool IsInTheWay() { return false; }
};

}  // namespace weir::flight
