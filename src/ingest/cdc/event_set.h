#pragma once

#include <unordered_set>

#include "memory/budget.h"

namespace weir::ingest {

// Events, each by the hash of its text. It is charged to the budget.
class EventSet {
 public:
  explicit EventSet(MemoryBudget& budget) : memory_(budget) {}

  Status Add(uint64_t event) {
    constexpr int64_t kBytesOfEvent = 48;
    events_.insert(event);
    return At("the list of events that lack values", memory_.Resize(size() * kBytesOfEvent));
  }
  bool contains(uint64_t event) const { return events_.contains(event); }
  int64_t size() const { return std::ssize(events_); }

 private:
  Reservation memory_;
  std::unordered_set<uint64_t> events_;
};

}  // namespace weir::ingest
